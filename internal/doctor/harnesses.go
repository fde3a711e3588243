package doctor

import (
	"cmp"
	"fmt"
	"os"

	"github.com/rota-agents/rota/config"
	"github.com/rota-agents/rota/internal/base/proc"
	"github.com/rota-agents/rota/internal/live/install"
)

func (d *Doctor) connectionFindings() (findings []Finding) {
	const section = "Live harnesses"
	for _, s := range install.Connected(d.Settings.Root) {
		f := Finding{Section: section, Name: s.Harness, Health: Broken, Fix: fmt.Sprintf("rota connect %s --as %s", s.Harness, s.Name)}
		changes, err := s.Plan()
		_, lookErr := proc.Look(s.Program, d.Settings.Root, os.Environ())
		switch agent, _ := d.Settings.Config.Configured(s.Name); {
		case cmp.Or(err, lookErr) != nil:
			f.Detail = cmp.Or(err, lookErr).Error()
		case len(changes) > 0:
			f.Detail = changes[0].Path + " lacks some of what rota puts there"
		case !d.Settings.Config.Trusted && agent.Runner == "":
			f.Health = Weak
			f.Detail = s.Name + " is in settings that are not trusted, so -a does not know it"
			f.Fix = "rota trust"
		case agent.Runner != config.RunnerExternal:
			f.Detail = s.Name + " is not an external agent in the settings"
		default:
			f.Health = Fine
			f.Detail = "connected as " + s.Name + ". " + s.Waking()
			f.Fix = ""
		}
		findings = append(findings, f)
	}
	if findings == nil {
		return []Finding{{
			Section: section,
			Name:    "none",
			Health:  Absent,
			Detail:  "no interactive CLI is connected",
			Fix:     "rota connect HARNESS --as NAME",
		}}
	}
	return findings
}
