-- revision: 1
-- A module has reached its own alarm limit. That may have taken its link down, so the link need not be in use.
-- about: port

-- thresholds:
('module_celsius', 70., 'Degrees Celsius at which a module that gives no limit of its own is hot. The warning in NVIDIA''s bring-up guide')

-- condition:
module_celsius >= if(module_limit > 0, module_limit, threshold['module_celsius']) AND module_celsius > 0 AND NOT node_dead

-- severity:
if(module_limit > 0, 'critical', 'warning')

-- key:
this_end

-- since:
hot_since

-- evidence:
concat('The module is at ', toString(round(module_celsius)), ' °C, and ',
    if(module_limit > 0, concat('its own alarm limit is ', toString(round(module_limit)), ' °C'), 'gives no limit of its own'))

-- next step:
'Check the airflow and the fans. If the modules beside it are cool, replace it'
