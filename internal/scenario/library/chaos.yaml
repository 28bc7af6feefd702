about: >-
  Faults drawn from the seed, of the kinds that the system claims to survive.
  They overlap, favour the leader and the moments after an election, and
  alternate with calm spells in which progress is owed.
system: riftkv
duration: 20s   # or 20et, if the election timeout is above 1s
chaos: {}
assert: {faults: {min: 1}}
