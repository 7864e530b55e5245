-- revision: 1
-- Nine ports in ten are no longer heard from.
-- about: fabric
-- ends: at once

-- condition:
watch = 'silent' AND fabric_silent

-- severity:
'critical'

-- key:
''

-- since:
last_seen

-- evidence:
'{n} ports are no longer heard from, which is nearly all'

-- next step:
'Run "ibscope doctor"'
