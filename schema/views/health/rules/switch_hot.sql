-- revision: 1
-- A switch's chip has reached its own warning limit.
-- about: node
-- rows: sensors

-- thresholds:
('switch_celsius', 105., 'Degrees Celsius at which a switch''s chip that gives no limit of its own is hot')

-- condition:
chip_celsius >= chip_limit

-- severity:
'critical'

-- key:
guid

-- since:
hot_since

-- evidence:
concat('The switch''s chip is at ', toString(round(chip_celsius)), ' °C, and its limit is ', toString(round(chip_limit)), ' °C')

-- next step:
'Check its fans, its airflow and the room''s cooling'
