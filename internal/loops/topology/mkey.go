package topology

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/ibscope/ibscope/internal/base/program"
)

// mKeyArgument matches each way of writing ibnetdiscover's option for the key.
var mKeyArgument = regexp.MustCompile(`\s(?:-y\s*|--m_key[=\s]\s*)(\S+)`)

// WithMKey gives ibnetdiscover the key as a configuration file on its standard input, because every user
// of a host can read a process's arguments. A key among the arguments is moved there, and wins.
// Any other command, such as ssh, is left as it is.
func WithMKey(discover program.Program, key uint64) (program.Program, error) {
	if !isIbnetdiscover(discover) {
		return discover, nil
	}
	given := mKeyArgument.FindAllStringSubmatch(discover.Line, -1)
	for _, argument := range given {
		var err error
		if key, err = strconv.ParseUint(argument[1], 0, 64); err != nil {
			return discover, errors.New("the M_Key in --discover must be a number, such as 0x1f")
		}
	}
	if key != 0 || len(given) > 0 {
		words := strings.Fields(mKeyArgument.ReplaceAllString(discover.Line, ""))
		discover.Line = strings.Join(append([]string{words[0], "-z", "/dev/stdin"}, words[1:]...), " ")
		discover.Input = fmt.Sprintf("m_key=%#x\n", key)
	}
	return discover, nil
}

// showsMKey reports a command that passes ibnetdiscover a key in its arguments.
func showsMKey(discover program.Program) bool {
	_, arguments, _ := strings.Cut(discover.Line, "ibnetdiscover")
	return mKeyArgument.MatchString(arguments)
}
