package threads

// A mode is what sets a team's thread apart from one agent's session and from the root of a plan.
// All run on the same state machine.
type mode struct {
	// retries is set if an attempt that crashed is granted again. In a session the user is there to decide.
	retries bool
	// mayPass is set if a reply of PASS is a pass, and not a turn with that text.
	mayPass bool
	// listed is set if the thread is listed and found as a thread, and takes posts and resumptions.
	listed bool
	// tracksGoals is set if checks, verdicts, DONE, STUCK and unfinished work count.
	tracksGoals bool
	// limitsTurns is set if the rounds bound the turns of the whole family.
	limitsTurns bool
	// sharesOutages is set if it heeds what its family knows of a vendor's quota or outage, and may wait for that.
	sharesOutages bool
	// keepsHolder is set if the holder stays while the thread is not open, as between two prompts.
	keepsHolder bool
}

var (
	teamMode = mode{retries: true, mayPass: true, listed: true, tracksGoals: true, limitsTurns: true, sharesOutages: true}
	soloMode = mode{keepsHolder: true}
	planMode = mode{}
)

func (s *State) mode() mode {
	if s.Solo {
		return soloMode
	}
	if s.Plan {
		return planMode
	}
	return teamMode
}
