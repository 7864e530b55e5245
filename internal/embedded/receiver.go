package embedded

import (
	"context"
	"os"

	"github.com/ibscope/ibscope/internal/base/filelock"
)

// HasReceiver reports whether a running command has announced its receiver.
func (s *Stack) HasReceiver() bool {
	return !filelock.IsFree(s.folder.path(receiverLock), filelock.Shared)
}

// AnnounceReceiver keeps a receiver's HTTP address in the folder until ctx ends. If another
// command's is there, it leaves that alone and waits for its turn.
func (s *Stack) AnnounceReceiver(ctx context.Context, address string) error {
	turn, err := filelock.Await(ctx, s.folder.path(receiverLock), filelock.Exclusive)
	if ctx.Err() != nil && err != nil {
		return nil // The turn never came, which is no failure.
	}
	if err != nil {
		return err
	}
	defer turn.Close()
	if err := WriteJSON(s.folder.path(receiverFile), address); err != nil {
		return s.folder.explain(err)
	}
	defer os.Remove(s.folder.path(receiverFile))
	<-ctx.Done()
	return nil
}

// Receiver returns the address that was announced, or "". One that was killed is still named.
func (s *Stack) Receiver() string {
	address, _ := ReadJSON[string](s.folder.path(receiverFile))
	return address
}
