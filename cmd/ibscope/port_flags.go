package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"github.com/ibscope/ibscope/internal/base/mad"
	"github.com/ibscope/ibscope/internal/discovery"
)

// portFlags choose the local InfiniBand port, for all that a command asks the fabric.
type portFlags struct {
	options  mad.Options
	mKey     mKeyFlag
	mKeyFile string
	// These two are set by open.
	port       *mad.Port
	commonMKey uint64
}

func addPortFlags(cmd *cobra.Command) *portFlags {
	f, flags := &portFlags{}, cmd.Flags()
	flags.StringVar(&f.options.Adapter, "adapter", "", "the local adapter's `name`, such as mlx5_0; by default, the first with an active InfiniBand port")
	flags.Uint8Var(&f.options.Port, "adapter-port", 0, "its port's `number`")
	flags.DurationVar(&f.options.Timeout, "query-timeout", mad.DefaultTimeout, "how long to wait for an answer before asking again; a device gets over 2s in all")
	flags.IntVar(&f.options.SubnetInFlight, "max-subnet-in-flight", mad.DefaultSubnetInFlight, "the most subnet queries under way, whose lane has no flow control")
	f.mKey.add(flags)
	flags.StringVar(&f.mKeyFile, "guid2mkey", "", "OpenSM's guid2mkey `file`, for the M_Key of each port")
	return f
}

// validate is for a command that may need no port. It sets commonMKey.
func (f *portFlags) validate() (err error) {
	switch {
	case f.options.Timeout.Milliseconds() < 1:
		return errors.New("--query-timeout must be at least 1ms")
	case f.options.SubnetInFlight < 1:
		return errors.New("--max-subnet-in-flight must be above zero")
	}
	f.commonMKey, err = f.mKey.number()
	return err
}

// open checks the flags, and opens the port.
func (f *portFlags) open() (err error) {
	if err = f.validate(); err == nil {
		f.port, err = mad.Open(f.options)
	}
	return err
}

// readKeys returns the M_Keys that the flags give. Call it after open.
func (f *portFlags) readKeys() (discovery.Keys, error) {
	return discovery.ReadKeys(f.commonMKey, f.mKeyFile)
}

// walker discovers the fabric through the port, which must be open.
func (f *portFlags) walker() *discovery.Walker {
	return &discovery.Walker{Port: f.port, InFlight: f.options.SubnetInFlight}
}

// logChoice says which port was opened, and which others might have been meant.
func (f *portFlags) logChoice(log *zap.Logger) {
	local := f.port.Local()
	fields := []zap.Field{zap.Stringer("port", local), zap.String("guid", fmt.Sprintf("%#016x", local.GUID))}
	if f.options.Adapter == "" && len(local.Others) > 0 {
		log.Info("using the first of several active InfiniBand ports; choose another with --adapter", append(fields, zap.Stringers("others", local.Others))...)
		return
	}
	log.Info("using an InfiniBand port", fields...)
}
