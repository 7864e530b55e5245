package clients

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPasswordFilesAsPeopleSaveThem(t *testing.T) {
	for content, want := range map[string]string{
		"pä ss \n":                            "pä ss ",
		"\ufeffpä ss\r\n\r\n":                 "pä ss",
		"\xff\xfep\x00\xe4\x00\r\x00\n\x00":   "pä",
		"bytes that are no UTF-8: \xe4\r\xff": "bytes that are no UTF-8: \xe4\r\xff",
	} {
		path := filepath.Join(t.TempDir(), "password")
		require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
		secret, err := Credentials{PasswordFile: path}.Secret()
		require.NoError(t, err)
		assert.Equal(t, want, secret)
	}
}
