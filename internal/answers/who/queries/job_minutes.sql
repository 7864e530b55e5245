SELECT arraySort(groupUniqArray(time)) FROM attributed_minutes WHERE fabric = @fabric AND time >= toDateTime(@from) AND time < toDateTime(@until)
