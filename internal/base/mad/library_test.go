package mad

import (
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestWhatIsMissingComesWithItsRemedy(t *testing.T) {
	_, err := load("libabsent.so.3")
	assert.ErrorContains(t, err, "install libibumad3")
	assert.ErrorContains(t, explain(nil, syscall.ENODEV), "modprobe ib_umad")
	assert.ErrorContains(t, explain([]string{filepath.Join(t.TempDir(), "umad0")}, syscall.EIO), "Run as root")
	assert.ErrorContains(t, explain([]string{t.TempDir()}, syscall.EINVAL), "--adapter-port")
}
