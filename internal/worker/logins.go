package worker

import (
	"errors"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/domain/login"
	"github.com/rota-agents/rota/internal/team"
)

// checkLogins refuses a team in which neither a member nor its fallback is logged in, before the others are paid for.
func (r *roster) checkLogins(members team.Team) error {
	var problems []error
	for _, member := range members {
		if member.IsGuest() {
			continue
		}
		status := r.models.Login(member.Agent)
		switch {
		case status.State == login.Doubtful:
			r.settings.WarnFirstTime(status.Advice())
		case status.State != login.Missing:
		case member.StandIn != nil && r.models.Login(*member.StandIn).State != login.Missing:
			r.settings.Warnf("%s cannot run, so %s will stand in: %s", member.Name, member.StandIn.Name, status.Advice())
		default:
			problems = append(problems, bus.ErrInvalid.With("agent %s: %s", member.Name, status.Advice()))
		}
	}
	return errors.Join(problems...)
}
