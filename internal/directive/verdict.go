package directive

import "strings"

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

	approval     = pattern(`(?i)^(i )?(approved?|approving|accept(ed)?|lgtm|looks good( to me)?|ship it)\b`)
	bareApproval = pattern(`(?i)^(i )?(approved?|lgtm)[^\pL\pN?]*$`)
	blocking     = pattern(`(?i)^(i )?(block(ed|ing)?|reject(ed|ing)?|request(ing|ed)?[ _-]changes|changes[ _-](are )?(requested|required|needed)|` +
		`needs?[ _-](more )?(work|changes|fixes|revision)|revise|not (approved?|ready|mergeable)|(do not|don't|cannot|can't) (approve|merge)|` +
		`disapproved?|den(y|ied)|declined?|fail(ed)?|nack|no-go)\b`)
	bareBlock = pattern(`(?i)^(block(ed|ing)?|reject(ed)?|not approved|needs (work|changes))[^\pL\pN:?]*$|` +
		`(^|[.!:] +)(please )?((do not|don't) merge|(i am |i'm |i )?request(ing)? changes|changes requested|` +
		`i (cannot|can't|do not|don't|will not|won't) approve|i( am|'m) blocking|i (block|reject) (this|it))\b`)
)

// ReadVerdict returns the verdict of a text. An approval must close the text, without conditions.
// A block counts wherever it stands, unless an approval follows.
func ReadVerdict(text string) Verdict {
	lines := linesOf(text)
	verdict := NoVerdict
	if anyVerdict().MatchString(text[max(0, len(text)-reach):]) {
		verdict = Doubt
	}
	objected := false
	for i, l := range lines {
		switch stated := statedVerdict(lines, i); {
		case stated == Approve && objected:
			// The text says both "do not merge" and "approve".
			verdict = Doubt
		case stated == Doubt && verdict == Block:
		case stated != NoVerdict:
			verdict = stated
		case bareBlock().MatchString(l.prose):
			verdict = Block
			objected = true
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
	if word == "" {
		return unreadable
	}
	if !stands(lines, at, value[len(word):]) {
		return Doubt
	}
	return Approve
}
