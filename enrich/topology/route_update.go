package topology

import (
	"fmt"
	"slices"
)

// Route gives the fabric its tables, and says how it routes.
func (u Update) Route(fabric, earlier *Fabric) (problems []Problem) {
	if fabric.Adaptive = earlier.Adaptive; u.Adaptive != nil {
		fabric.Adaptive = *u.Adaptive
	}
	sameRoutes := func(a, b Link) bool { return a.A == b.A && a.B == b.B && a.IsMissing() == b.IsMissing() }
	switch {
	case u.Routes != nil:
		fabric.Tables, problems = u.Routes.Match(fabric)
	case slices.EqualFunc(fabric.Links, earlier.Links, sameRoutes):
		fabric.Tables = earlier.Tables
	case len(earlier.Tables) > 0:
		problems = []Problem{{File: u.Dump.file, Message: "cables or LIDs have changed, so the stored forwarding tables are dropped; give new ones with --routes"}}
	}
	return problems
}

func (f *Fabric) routing() string {
	if f.Adaptive {
		return fmt.Sprintf("adaptive, %d tables", len(f.Tables))
	}
	return fmt.Sprintf("static, %d tables", len(f.Tables))
}
