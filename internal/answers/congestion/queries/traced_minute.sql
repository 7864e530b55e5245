SELECT maxOrNull(time) FROM attributed_minutes FINAL WHERE fabric = @fabric AND traced AND time >= toDateTime(@from) AND time < toDateTime(@until)
