SELECT minOrNull(time) AS first, maxOrNull(time) AS last FROM finding_rounds
