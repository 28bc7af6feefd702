compose: compose.yaml
ports: {client: 2379}
client:
  driver: etcd
  tls: {ca: certs/ca.pem, cert: certs/client.pem, key: certs/client-key.pem}
status:
  path: /debug/vars
  term: {json: raft\.status.term}
  role: {json: raft\.status.raftState}
  id: {json: raft\.status.id}
  leader: {json: raft\.status.lead}
  nobody: 0
  roles: {StateFollower: follower, StatePreCandidate: pre-candidate, StateCandidate: candidate, StateLeader: leader}
promises: {election_timeout: 300ms}
