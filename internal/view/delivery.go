package view

import (
	"slices"
	"strings"
	"time"

	"github.com/rota-agents/rota/internal/vendors"
	"github.com/rota-agents/rota/threads"
)

// A Delivery says to whom a message of the user's goes, and when. Scripts rely on its JSON form.
type Delivery struct {
	// To is empty if the message reaches nobody as things stand, or if it is open who speaks next.
	To []Recipient `json:"to"`
	// Held says what keeps the message from every agent, if anything does.
	Held Hold `json:"held,omitempty"`
	// Text says all that in lower case and without a full stop, as in "reaches coder before its next model call".
	Text string `json:"text"`
}

// A Recipient is an agent whom a message reaches.
type Recipient struct {
	// Agent is the member's label.
	Agent string  `json:"agent"`
	When  Arrival `json:"when"`
}

// An Arrival says when a message reaches an agent.
type Arrival string

// The arrivals, the soonest first.
const (
	ByInterrupt Arrival = "interrupt"
	AtNextCall  Arrival = "next_call"
	AtNextTurn  Arrival = "next_turn"
	// OnReading is for an agent that posts by hand, and so chooses when it reads.
	OnReading Arrival = "on_reading"
)

// A Hold is why a message reaches no agent.
type Hold string

// The holds.
const (
	HeldPaused  Hold = "paused"
	HeldAtLimit Hold = "limit"
	HeldEnded   Hold = "ended"
)

// Sentence words the delivery for a message that has been sent.
func (d Delivery) Sentence() string {
	switch {
	case d.Text == "":
		return ""
	case d.Held != "":
		return capitalised(d.Text) + "."
	}
	return "It " + d.Text + "."
}

func capitalised(text string) string { return strings.ToUpper(text[:1]) + text[1:] }

// DeliveryIfSent is what [DeliveryOf] would say if the user posted now. It is for an input line's hint.
func DeliveryIfSent(head threads.Record, interrupt bool) Delivery {
	posted, err := head.AfterMessage(interrupt, time.Now())
	switch {
	case err == nil:
		return DeliveryOf(posted)
	case head.State.Solo:
		return held(HeldEnded, "a session takes a message only as its next prompt")
	case head.State.Plan:
		return held(HeldEnded, "a plan takes no message: write to one of its tasks")
	}
	return held(HeldEnded, "the thread has ended, and takes no message")
}

// DeliveryOf describes the way of the message that a record has added.
func DeliveryOf(posted threads.Record) Delivery {
	s := &posted.State
	if s.Status != threads.Open {
		return heldBy(threads.Ending{Status: s.Status, Reason: s.Reason, Detail: s.Detail})
	}
	if limit := posted.WorkLimit(); limit != nil {
		return heldBy(*limit)
	}
	var ways []way
	var busy []string
	for _, g := range s.Grants {
		w, reaches := wayOf(posted, g)
		switch {
		case reaches:
			ways = append(ways, w)
		case g.Kind == threads.GrantCheck:
			busy = append(busy, "the check")
		default:
			busy = append(busy, s.Label(g.Member))
		}
	}
	for _, wait := range s.Waits {
		if wait.Grant.Kind == threads.GrantTurn {
			ways = append(ways, wayAfter(posted, wait))
		} else {
			busy = append(busy, "the check")
		}
	}
	if len(ways) == 0 {
		return deliveryToNext(posted, busy)
	}
	d := deliveryBy(ways)
	if len(busy) > 0 {
		d.Text += ", but not " + listed(busy) + " in this round"
	}
	return d
}

// A way is how a message gets to one agent.
type way struct {
	Recipient
	// delay is what has to happen first, as words to append.
	delay string
}

// wayOf reports false if the message cannot reach the turn or the check of this grant.
func wayOf(posted threads.Record, g threads.Grant) (way, bool) {
	s := &posted.State
	runner := s.Actor(g).Runner
	w := way{Recipient: Recipient{Agent: s.Label(g.Member), When: AtNextTurn}}
	switch {
	case g.Kind != threads.GrantTurn:
		return way{}, false
	case runner == threads.External:
		w.When = OnReading
	case g.Interrupted == s.Turns:
		w.When = ByInterrupt
	case g.NotBefore.After(posted.Time):
		w.delay = ", which is due at " + exactClock(g.NotBefore, posted.Time)
	case g.Worker == "":
		w.delay = ", once a worker takes it"
	case g.WaitingFor == threads.ObstacleCheckout:
		w.delay = ", once the checkout is free"
	case g.WaitingFor == threads.ObstacleSetUp:
		w.delay = ", once its work tree is set up"
	case g.Sees == s.Turns:
		// The message itself has brought this turn about.
	case !vendors.Named(runner).Steerable:
		return way{}, false
	case g.WaitingFor == threads.ObstaclePlace:
		w.When = AtNextCall
		w.delay = afterPlace
	case g.WaitingFor.IsPerson():
		w.When = AtNextCall
		w.delay = ", once you have answered its request"
	default:
		w.When = AtNextCall
	}
	return w, true
}

const afterPlace = ", once another task has made room"

// wayAfter is for a turn that the coordinator holds back.
func wayAfter(posted threads.Record, wait threads.Wait) way {
	s := &posted.State
	w := way{Recipient: Recipient{Agent: s.Label(wait.Grant.Member), When: AtNextTurn}, delay: afterPlace}
	if !wait.Until.IsZero() {
		w.delay = ", which is due at " + exactClock(wait.Until, posted.Time)
	}
	if wait.Grant.Interrupted == s.Turns {
		w.When = ByInterrupt
		w.delay = ", and reaches it at its next turn" + w.delay
	}
	return w
}

// deliveryToNext is for a message that has to wait until those who are busy have finished.
func deliveryToNext(posted threads.Record, busy []string) Delivery {
	s := &posted.State
	speakers, end := posted.NextSpeakers()
	if end != nil {
		return heldBy(*end)
	}
	delay := ""
	if len(busy) > 0 {
		delay = ", after " + listed(busy)
	}
	var ways []way
	for _, who := range speakers {
		w := way{Recipient: Recipient{Agent: s.Label(who), When: AtNextTurn}, delay: delay}
		if slices.Contains(busy, w.Agent) {
			w.delay = ""
		}
		ways = append(ways, w)
	}
	switch {
	case len(ways) > 0:
		return deliveryBy(ways)
	case len(busy) > 0:
		return Delivery{To: []Recipient{}, Text: "reaches whoever speaks next" + delay}
	}
	return Delivery{To: []Recipient{}, Text: "reaches whoever reads the thread"}
}

// deliveryBy names together the agents who get the message in the same way.
func deliveryBy(ways []way) Delivery {
	var d Delivery
	var clauses []string
	for len(ways) > 0 {
		first := ways[0]
		alike := func(w way) bool { return w.When == first.When && w.delay == first.delay }
		var agents []string
		for _, w := range ways {
			if alike(w) {
				agents = append(agents, w.Agent)
				d.To = append(d.To, w.Recipient)
			}
		}
		clauses = append(clauses, first.When.words(agents)+first.delay)
		ways = slices.DeleteFunc(ways, alike)
	}
	d.Text = strings.Join(clauses, ", and ")
	return d
}

func (a Arrival) words(agents []string) string {
	its := "its"
	if len(agents) > 1 {
		its = "their"
	}
	switch a {
	case ByInterrupt:
		return "interrupts " + listed(agents)
	case AtNextCall:
		return "reaches " + listed(agents) + " before " + its + " next model call"
	case OnReading:
		return "reaches " + listed(agents) + " at " + its + " next look at the thread"
	}
	return "reaches " + listed(agents) + " at " + its + " next turn"
}

func heldBy(end threads.Ending) Delivery {
	switch {
	case end.Status == threads.Paused:
		return held(HeldPaused, "the thread is paused: the message waits until it is resumed")
	case end.Reason == threads.ReasonRounds:
		return held(HeldAtLimit, "no round is left: the message waits until the thread is resumed with more")
	case end.Reason == threads.ReasonBudget || end.Reason == threads.ReasonTimeout:
		return held(HeldAtLimit, "a limit is reached: the message waits until the thread is resumed with a higher one")
	}
	return held(HeldEnded, "the thread is at its end: the message waits until it is resumed")
}

func held(why Hold, text string) Delivery { return Delivery{To: []Recipient{}, Held: why, Text: text} }

// listed joins names as a sentence does.
func listed(names []string) string {
	last := len(names) - 1
	if last < 1 {
		return strings.Join(names, "")
	}
	return strings.Join(names[:last], ", ") + " and " + names[last]
}
