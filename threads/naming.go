package threads

import (
	"slices"
	"strings"

	"github.com/rota-agents/rota/internal/base/clip"
	"github.com/rota-agents/rota/internal/domain/directive"
	"github.com/rota-agents/rota/internal/domain/names"
)

// namedSpeakers are those whom a turn names on its NEXT line, and those whom it mentions with @.
type namedSpeakers struct {
	next, mentioned []Speaker
	// unknown is a name on the NEXT line that no member has.
	unknown string
}

func (s *State) namedIn(t Turn) namedSpeakers {
	var n namedSpeakers
	isKnown := func(name string) bool {
		_, known := s.speakerCalled(name)
		return known
	}
	for _, name := range directive.Next(t.Text, isKnown) {
		who, known := s.speakerCalled(name)
		if !known {
			// Only the user can say who was meant.
			n.unknown = clip.Ellipsis(name, maxLabelSize)
			who = s.user()
		}
		if !slices.Contains(n.next, who) {
			n.next = append(n.next, who)
		}
	}
	for _, name := range directive.Mentions(t.Text) {
		who, known := s.speakerCalled(name)
		if known && who != t.Author && !who.IsUser() && !slices.Contains(n.mentioned, who) {
			n.mentioned = append(n.mentioned, who)
		}
	}
	return n
}

func (s *State) user() Speaker { return Speaker{Project: s.Projects[0].ID, Name: names.User} }

// speakerCalled returns the user or the participant with this label, or else the only participant with this
// name.
func (s *State) speakerCalled(name string) (Speaker, bool) {
	if name == names.User {
		return s.user(), true
	}
	var namesakes []Speaker
	for _, m := range s.Members {
		switch project, _ := strings.CutSuffix(name, m.Name); {
		case m.Judge || project == name:
		case project == "" && m.Project == s.Projects[0].ID, strings.EqualFold(project, s.ProjectName(m.Speaker)+"/"):
			return m.Speaker, true
		case project == "":
			namesakes = append(namesakes, m.Speaker)
		}
	}
	if len(namesakes) != 1 {
		return Speaker{}, false
	}
	return namesakes[0], true
}

func (s *State) enqueue(speakers ...Speaker) {
	for _, who := range speakers {
		if !slices.Contains(s.Queue, who) {
			s.Queue = append(s.Queue, who)
		}
	}
}

func (s *State) dequeue(spoke func(Speaker) bool) { s.Queue = slices.DeleteFunc(s.Queue, spoke) }

func (s *State) headOfQueue() ([]Speaker, *Ending) {
	if s.Queue[0].IsUser() {
		return nil, needsUser("the floor was handed to the user")
	}
	return []Speaker{s.Queue[0]}, nil
}

// latestParticipant is the member with the latest turn, or the first if none has had one.
func (s *State) latestParticipant() Member {
	return slices.MaxFunc(s.participants(), func(a, b Member) int { return a.Latest - b.Latest })
}
