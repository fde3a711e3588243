package directive

import (
	"slices"
	"strings"
)

// A Verdict is what a text says of the work.
type Verdict int

// The verdicts. Doubt is a text that sets out to give a verdict, and gives neither of the others.
const (
	NoVerdict Verdict = iota
	Doubt
	Approve
	Block
)

var (
	verdictLabel = pattern(`^(?i:((my|the|final|overall|review|reviewer's) )*verdict( is)?_*\s*([:=|—–-]+|$))|[.!] +(VERDICT|Verdict)_*:|^VERDICT `)
	// Other labels count only with a value that is a verdict.
	otherLabel = pattern(`(?i)^((my|final|overall|review) )*(decision|recommendation|conclusion)_*\s*([:=|—–-]+|$)`)
	anyVerdict = pattern(`(?i)verdict[*_ ]*:`)

	// The looser words also begin sentences that mean something else, so they count only when they stand alone.
	approval     = pattern(`(?i)^(i )?(approved?|lgtm)\b|^(approving|accept(ed)?|looks good( to me)?|ship it)[^\pL\pN?]*$`)
	bareApproval = pattern(`(?i)^(i )?(approved?|lgtm)[^\pL\pN?]*$`)
	blocking     = pattern(`(?i)^(i )?(block(ed)?|blocking$|reject(ed|ing)?|request(ing|ed)?[ _-]changes|changes[ _-](are )?(requested|required|needed)|` +
		`needs?[ _-](more )?(work|changes|fixes|revision)|revise|not (approved?|ready|mergeable)|(do not|don't|cannot|can't) (approve|merge)|` +
		`disapproved?|den(y|ied)|declined?|fail(ed)?|nack|no-go)\b`)
	bareBlock = pattern(`(?i)^(block(ed)?|reject(ed)?|not approved|changes requested|needs (work|changes))[^\pL\pN:?]*$|` +
		`(^|[.!:] +)(please )?((do not|don't) merge|(i am |i'm |i )?request(ing)? changes|` +
		`i (cannot|can't|do not|don't|will not|won't) approve|i( am|'m) blocking|i (block|reject) (this|it))\b`)
)

// AnswerHeading is the line between a reply and its author's answer to a question about it.
const AnswerHeading = "Its answer to rota's question:"

// ReadVerdict returns the verdict of a text. An approval must close the text, without conditions.
// A block counts wherever it stands, and a text that gives both is in doubt. An answer under
// [AnswerHeading] settles that.
func ReadVerdict(text string) Verdict {
	lines := linesOf(text)
	for i, l := range slices.Backward(lines) {
		if l.prose != AnswerHeading {
			continue
		}
		if answer := verdictIn(lines[i+1:]); answer != NoVerdict {
			return answer
		}
	}
	verdict := verdictIn(lines)
	if verdict == NoVerdict && anyVerdict().MatchString(text[max(0, len(text)-reach):]) {
		return Doubt
	}
	return verdict
}

func verdictIn(lines []line) Verdict {
	verdict := NoVerdict
	blocked := false
	for i, l := range lines {
		stated := statedVerdict(lines, i)
		switch {
		case stated == Block, stated == NoVerdict && bareBlock().MatchString(l.prose):
			verdict = Block
			blocked = true
		case stated == Approve && blocked:
			verdict = Doubt
		case stated != NoVerdict && !blocked:
			verdict = stated
		}
	}
	return verdict
}

// statedVerdict returns the verdict that lines[at] gives. The value of a heading is in the line below it.
func statedVerdict(lines []line, at int) Verdict {
	value, labelled := lines[at].valueAfter(verdictLabel())
	unreadable := Doubt
	if !labelled {
		value, labelled = lines[at].valueAfter(otherLabel())
		unreadable = NoVerdict
	}
	if !labelled {
		if at == len(lines)-1 && bareApproval().MatchString(lines[at].prose) && stands(lines, at, "") {
			return Approve
		}
		return NoVerdict
	}
	if value == "" && at+1 < len(lines) {
		at++
		value = lines[at].text
	}
	value = strings.TrimLeft(trimDecoration(value), `"'“`)
	if blocking().MatchString(value) {
		return Block
	}
	word := approval().FindString(value)
	// Under a label such as "Recommendation", more words make it advice.
	if word == "" || (unreadable == NoVerdict && !bareApproval().MatchString(value)) {
		return unreadable
	}
	if !stands(lines, at, value[len(word):]) {
		return Doubt
	}
	return Approve
}
