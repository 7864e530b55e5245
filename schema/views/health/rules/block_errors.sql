-- revision: 1
-- A port received bad blocks in the last hour. Only the poller reads these counters.
-- counters: SyncHeaderErrorCounter UnknownBlockCounter PortFECUncorrectableBlockCounter

-- thresholds:
('SyncHeaderErrorCounter', 10., 'Bad block headers an hour, as for bad packets'),
('UnknownBlockCounter', 10., 'Unknown blocks an hour, as for bad packets'),
('PortFECUncorrectableBlockCounter', 10., 'Blocks an hour that error correction could not mend, as for bad packets')

-- condition:
in_use AND errors_in_hour['{counter}'] >= threshold['{counter}']

-- severity:
'warning'

-- key:
concat(this_end, '/{counter}')

-- since:
errors_since['{counter}']

-- evidence:
concat('{counter} rose by ', toString(errors_in_hour['{counter}']), ' in an hour')

-- next step:
mend_cable
