# Three etcd nodes as a team might deploy them. Nothing here is for Rift.
x-etcd: &etcd
  build: .
  image: rift-example-etcd
  restart: unless-stopped
  env_file: cluster.env
  healthcheck:
    test: [CMD, /entrypoint.sh, health]
    interval: 5s

services:
  etcd1:
    <<: *etcd
    hostname: etcd1.example
    ports: ["2379"]
    volumes: [data1:/var/lib/etcd, ./certs:/certs:ro]
  etcd2:
    <<: *etcd
    hostname: etcd2.example
    volumes: [data2:/var/lib/etcd, ./certs:/certs:ro]
  etcd3:
    <<: *etcd
    hostname: etcd3.example
    volumes: [data3:/var/lib/etcd, ./certs:/certs:ro]

volumes:
  data1:
  data2:
  data3:
