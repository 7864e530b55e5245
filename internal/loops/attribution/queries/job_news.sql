SELECT coalesce(minOrNull(news_from), now()) FROM job_runs WHERE loaded_at >= now64(6) - toIntervalSecond(@seconds)
