package attribution

import (
	"context"
	"time"
)

// hourSettles is how long after its end an hour is summed. Its last minutes are seldom attributed again by then.
const hourSettles = 10 * time.Minute

// SumHours adds up the users of each hour since from that has settled by now and is out of date, newest first, while there is time.
// That only makes link_users_hourly quicker, so a missing grant is a warning, and is tried again an hour later.
func (a *Attributor) SumHours(ctx context.Context, from, now time.Time, hasTime func() bool) error {
	const warning = "cannot sum the hours' users"
	if a.warnedLately(warning) {
		return nil
	}
	hours, err := a.store.UnsummedHours(ctx, a.config.Fabric, from, now.Add(-hourSettles))
	for i := 0; err == nil && i < len(hours) && hasTime(); i++ {
		err = a.store.SumUsers(ctx, hours[i])
	}
	return a.unlessDenied(err, warning)
}
