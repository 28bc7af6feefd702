nodes: 1
duration: 300ms
workload: {clients: 2}
status:
  query: SELECT 'a' AS shard, 7 AS term, 'leader' AS role UNION ALL SELECT 'b', 9, 'leader'
  groups: {column: shard}
  term: {column: term}
  role: {column: role}
assert: [{group: a, led: n1}, {group: b, led: n1, term_growth: 0}]
