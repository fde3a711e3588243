package acp

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/rota-agents/rota/internal/base/awake"
	"github.com/rota-agents/rota/runners"
)

// settleOpenCode looks in its database, because the answer has the usage of the last model call
// only, and has no cost and no HTTP status. And the news of a failed call, being on another stream,
// may overtake that call's text.
func settleOpenCode(c *client, a *answer) {
	record, err := readOpenCodeRecord(c)
	if err != nil {
		record = openCodeRecord{Usage: tokens(a.Usage)}
	}
	if err != nil && !c.watched.seesUsage() {
		c.report.Notice("the usage of this turn may be too low, because OpenCode's record of it cannot be read: " + err.Error())
	}
	if a.Error != nil && record.Status != 0 {
		a.Error.Code = record.Status
		a.Error.Data = nil
	}
	if a.StopReason == sdk.StopReasonEndTurn && record.Finish == "length" {
		a.StopReason = sdk.StopReasonMaxTokens
	}
	if record.Retried != "" && strings.HasSuffix(strings.TrimSpace(a.Reply), strings.TrimSpace(record.Retried)) {
		a.Reply = record.Retried
	}
	c.state(record.Usage)
}

// stateOpenCode asks the database, which is slow.
func stateOpenCode(c *client) {
	if record, err := readOpenCodeRecord(c); err == nil {
		c.state(record.Usage)
	}
}

// priceCalls charges OpenCode's own cost in mid-turn, since rota may have no price for the model.
func (l *openCodeLog) priceCalls(c *client) {
	const tokensBetween = 50_000
	tokens := c.account.charged.Tokens()
	if tokens-l.priced < tokensBetween {
		return
	}
	l.priced = tokens
	if record, err := readOpenCodeRecord(c); err == nil && record.Tokens() > 0 {
		c.state(record.Usage)
		c.chargeCost()
	}
}

func endOpenCode(c *client, _ string) {
	if c.cancelled || (c.prompting && len(c.calls) > 0) {
		stateOpenCode(c)
	}
}

// An openCodeRecord has a turn's totals, and how its last model call ended.
type openCodeRecord struct {
	runners.Usage
	Cost   float64 `json:"cost"`
	Finish string  `json:"finish"`
	Status int     `json:"status"`
	// Retried is the text of the last attempt at that call, if it took several.
	Retried string `json:"retried"`
}

func readOpenCodeRecord(c *client) (openCodeRecord, error) {
	session := c.session.ID
	if !isPlainID(session) {
		return openCodeRecord{}, fmt.Errorf("%q is not a session id", session)
	}
	ctx, cancel := awake.WithTimeout(context.Background(), recordPatience, context.DeadlineExceeded)
	defer cancel()
	text, err := c.program.Query(ctx, "db", "--format=json", `with steps as (
			select data ->> 'cost' as cost, data -> 'tokens' as tokens from part where session_id = '`+session+`'
			and time_created >= `+strconv.FormatInt(c.began.UnixMilli(), 10)+` and data ->> 'type' = 'step-finish'),
		used as (select total(cost) as cost, sum(tokens ->> 'input') as input,
			sum((tokens ->> 'output') + (tokens ->> 'reasoning')) as output,
			sum(tokens ->> '$.cache.read') as cached, sum(tokens ->> '$.cache.write') as written from steps)
		select used.cost, input + cached + written as input_tokens, output as output_tokens,
		cached as cached_tokens, written as cache_write_tokens,
		json_extract(data, '$.error.data.statusCode') as status, json_extract(data, '$.finish') as finish,
		(select group_concat(json_extract(said.data, '$.text'), '' order by said.id) from part said
			where said.message_id = message.id and json_extract(said.data, '$.type') = 'text' and said.id > (
				select max(step.id) from part step where step.message_id = message.id
				and json_extract(step.data, '$.type') = 'step-start' having count(*) > 1)) as retried
		from used, session left join message on message.session_id = session.id
		where session.id = '`+session+`' order by message.time_created desc, message.id desc limit 1`)
	if err != nil {
		return openCodeRecord{}, err
	}
	var rows []openCodeRecord
	if json.Unmarshal(text, &rows) != nil || len(rows) != 1 {
		return openCodeRecord{}, fmt.Errorf("its database answered %.200q", text)
	}
	record := rows[0]
	// The cost is zero for a model whose price it does not know.
	if record.Cost > 0 {
		record.CostUSD = &record.Cost
	}
	return record, nil
}
