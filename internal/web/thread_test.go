package web

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/threads"
)

var tags = regexp.MustCompile(`<[^>]*>`)

func textOf(page string) string {
	return strings.Join(strings.Fields(tags.ReplaceAllString(page, " ")), " ")
}

func hasWords(t *testing.T, page string, all ...string) {
	t.Helper()
	for _, words := range all {
		if !strings.Contains(textOf(page), words) {
			t.Errorf("%q is not in %.3000q", words, textOf(page))
		}
	}
}

func TestAThreadSaysWhatKeepsItsAgents(t *testing.T) {
	now := time.Now()
	who := func(name string) threads.Speaker { return threads.Speaker{Project: "p", Name: name} }
	member := func(name string) threads.Member {
		return threads.Member{Agent: threads.Agent{Speaker: who(name), Runner: "native"}}
	}
	head := threads.Record{State: threads.State{
		ID: "a", Root: "a", Status: threads.Open, Policy: threads.RoundRobin, Projects: []threads.Project{{ID: "p"}},
		Members: []threads.Member{member("mute"), member("broke"), member("tired")},
		Grants:  []threads.Grant{{ID: "a.1", Kind: threads.GrantTurn, Member: who("mute"), Worker: "w", Began: now.Add(-15 * time.Minute)}},
		Waits:   []threads.Wait{{For: threads.ObstacleQuota, Until: now.Add(time.Hour), Grant: threads.Grant{Kind: threads.GrantTurn, Member: who("broke")}}},
	}}
	head.State.Members[2].RestsUntil = now.Add(time.Hour)
	signs := view.Signs{LastOutput: map[string]time.Time{"a.1": now.Add(-14 * time.Minute)}}
	thread := view.Thread{ID: "a", Floor: head.State.Floor(), Activity: view.ActivityOf(head, signs, now)}

	var page strings.Builder
	if err := templates().ExecuteTemplate(&page, "thread-now", frameOf(head, thread, now)); err != nil {
		t.Fatal(err)
	}
	then := view.Clock(now.Add(time.Hour), now) + now.Format(" MST")
	hasWords(t, page.String(), "mute no output for 14m", "s in this attempt", "interrupt it with a message",
		"broke : waiting for quota until "+then, "tired : resting until "+then+" its fallback takes its turns Try now")
	equal(t, strings.Count(page.String(), "Try now"), 1)

	head.Time = now.Add(-14 * time.Minute)
	head.Budget.Elapsed = time.Minute
	equal(t, frameOf(head, thread, now).Budget.Gauges[2].Spent, "15m0s")
}

func TestTheListLeavesOutTasksThatNeedNobody(t *testing.T) {
	head := func(id, root string, task *threads.Task, waitingFor threads.Obstacle) threads.Record {
		return threads.Record{State: threads.State{ID: id, Root: root, Task: task, Grants: []threads.Grant{{WaitingFor: waitingFor}}}}
	}
	left := withoutTasks([]threads.Record{
		head("child", "plan", nil, ""), head("busy", "plan", &threads.Task{}, ""),
		head("asking", "plan", &threads.Task{}, threads.ObstacleApproval), head("own", "own", nil, ""),
	})
	equal(t, formsOf(left, func(r threads.Record) string { return r.State.ID }), []string{"asking", "own"})
}

func TestATimelineReadsOnlyWhatIsNewAndIsPaged(t *testing.T) {
	s, client := startConsole(t)
	id := strings.TrimPrefix(s.newThread(`{"text": "Go"}`), "/api/threads/")
	var last threads.Record
	post := func() {
		var err error
		last, _, err = client.Post(t.Context(), id, "bob", threads.Post{Text: "More", Filed: &threads.Filed{Under: 1}})
		s.must(err)
	}
	for range timelineTurns + 9 {
		post()
	}
	timeline := func(query string) string { return s.ask("GET /threads/"+id+"/timeline"+query, "").body }
	hasWords(t, timeline(""), "Turns 11 to 210", "Earlier turns", "Other turns 10 ", "Total 210 ")

	// A record that is read again is decoded into new memory.
	filedOfLatest := func(back int) *threads.Filed {
		account, err := s.project.Threads.AccountBetween(t.Context(), last, last.State.Turns-timelineTurns, last.State.Turns)
		s.must(err)
		return account.Posts[len(account.Posts)-1-back].Filed
	}
	before := filedOfLatest(0)
	post()
	hasWords(t, timeline(""), "Turns 12 to 211", fmt.Sprint("bob ", timelineTurns))
	equal(t, filedOfLatest(1) == before, true)
	hasWords(t, timeline("?through=11"), "Turns 1 to 11", "Later turns", "Other turns 200 ", "Total 211 ")
}

func TestEventsArePagedWithTheTurns(t *testing.T) {
	s, _ := startConsole(t)
	path := s.newThread(`{"text": "Go"}`)
	s.ask("POST "+path+"/pause", "{}").is(200, "")
	s.ask("POST "+path+"/try", "{}").is(409, "resume it instead")
	s.ask("POST "+path+"/resume", `{"text": "Two"}`).is(200, "")
	s.ask("POST "+path+"/post", `{"text": "Three"}`).is(200, "")
	s.ask("POST "+path+"/stop", "{}").is(200, "")
	texts := func(thread pagedThread) []string {
		return formsOf(thread.Events, func(e view.Event) string { return e.Text })
	}
	latest := decoded[pagedThread](s.ask("GET "+path+"?limit=1", ""))
	equal(t, texts(latest), []string{"Stopped: by request"})
	equal(t, texts(decoded[pagedThread](s.ask(fmt.Sprint("GET ", path, "?seq=", latest.Earlier), ""))), []string{"Paused: by request", "Resumed"})
}
