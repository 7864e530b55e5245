-- revision: 1
-- A switch says that a fan turns too slowly or too fast.
-- about: node
-- rows: sensors

-- condition:
notEmpty(too_slow) OR notEmpty(too_fast)

-- severity:
'warning'

-- key:
guid

-- since:
fans_since

-- evidence:
concat('The switch says that ', arrayStringConcat(arrayConcat(
    arrayMap(fan -> concat('fan ', toString(fan), ' is too slow'), too_slow), arrayMap(fan -> concat('fan ', toString(fan), ' is too fast'), too_fast)), ', '))

-- next step:
'Replace the fan unit whose light shows a fault'
