-- revision: 1
-- In two sweeps running, some links that are up led to nodes that did not answer. What lies behind them may be in no snapshot.
-- about: fabric
-- rows: sweeps

-- condition:
length(incomplete_sweeps) > 1 AND NOT stopped

-- severity:
'unknown'

-- key:
''

-- since:
arrayMin(incomplete_sweeps)

-- evidence:
concat('The far end of ', toString(unanswered), if(unanswered = 1, ' link that is up does', ' links that are up does'), ' not answer, so the fabric may have nodes that are not watched')

-- next step:
'The watcher''s log names the ports. Check the M_Keys, and whether those nodes hang'
