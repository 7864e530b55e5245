package poller

import (
	"context"
	"errors"

	"github.com/ibscope/ibscope/ingest/umad"
	"github.com/ibscope/ibscope/internal/base/mad"
)

// Getter answers management queries. It must be safe for concurrent use.
// Only a umad.Port waits for late answers, follows planes and reads registers.
type Getter interface {
	Get(umad.Query, *umad.Data) error
}

// asker is what the poller uses of a mad.Port.
type asker interface {
	Ask(context.Context, mad.Query, *mad.Data) error
	ReadRegister(context.Context, mad.RegisterQuery, *mad.RegisterData) error
	Local() mad.Local
	Repeats() (unanswered, busy uint64)
}

func askerFor(port Getter) asker {
	if full, ok := port.(asker); ok {
		return full
	}
	return plainGetter{port}
}

// plainGetter makes an asker of another program's Getter, which asks only once.
type plainGetter struct{ Getter }

func (g plainGetter) Ask(_ context.Context, query mad.Query, data *mad.Data) error {
	err := g.Get(query, data)
	if errors.Is(err, mad.ErrNoAnswer) && !query.Brief {
		return g.Get(query, data)
	}
	return err
}

func (plainGetter) ReadRegister(context.Context, mad.RegisterQuery, *mad.RegisterData) error {
	return mad.ErrRefused
}

func (plainGetter) Local() mad.Local { return mad.Local{} }

func (plainGetter) Repeats() (unanswered, busy uint64) { return 0, 0 }
