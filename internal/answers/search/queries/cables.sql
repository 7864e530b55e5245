SELECT arraySort(groupUniqArray(@limit)(toString(serial))) FROM cables WHERE fabric = @fabric AND positionCaseInsensitiveUTF8(serial, @text) > 0
