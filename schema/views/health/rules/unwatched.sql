-- revision: 1
-- Some link ends have never been heard from. Their health is unknown, not good.
-- about: fabric
-- ends: at once

-- condition:
watch = 'unwatched' AND in_use AND node_kind != 'aggregation'

-- severity:
'unknown'

-- key:
''

-- since:
NULL

-- evidence:
'Nobody watches {n} link ends, such as this one, and only an end itself sees the errors that it receives'

-- next step:
'Run "ibscope poll", or give those nodes an sFlow agent'
