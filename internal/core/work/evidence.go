package work

// A cue is one kind of evidence about an item.
type cue uint8

const (
	// Where and when it was said.

	current      cue = iota // it belongs to the request in hand
	latest                  // it is among the agent's last three replies
	opensSession            // it is in the first exchange
	corrects                // the person had just stopped the agent or refused a call
	aside                   // it came with a refusal or an approval
	answers                 // the agent had just asked a question
	formAnswer              // it was chosen in the host's question form
	agreed                  // the agent's next words took the point
	edited                  // the exchange changed files
	talked                  // the exchange made no call
	overturned              // the same person's next message objects
	undone                  // and it takes the request back
	lengthy                 // the message is as long as a pasted document
	withPaste               // the message holds a pasted log
	amidPaste               // it lies between pasted lines
	closes                  // it is in the reply that ended a turn
	ended                   // it is in an earlier reply of a turn that has ended
	opensTurn               // it is in the first reply of a turn that went on
	approved                // it is in a plan that the user approved
	tasked                  // it is on the agent's task list
	chatted                 // the session is a chat
	handedOver              // an earlier session's handoff carried it

	// Its form.

	bare       // it says no more than yes, go on, or which option
	picks      // it picks an option by its mark
	decides    // it states a choice
	asks       // it is a question
	slight     // it has few topics
	foreign    // it is not in English
	listed     // it is an item of a list
	leadsOn    // it introduces what follows
	stressed   // part of it is in bold
	nearEnd    // it is one of a long reply's last two sentences
	identifies // it holds an address, a number or a hash

	// Its wording; see wording.go.

	assents
	objects
	requests
	proposes
	concedes
	errand     // it orders something that leaves the code as it is
	alters     // it orders a change
	constrains // it says how to work
	intends
	reports
	follows
	forbids
	wishes
	defers
	finds
	leaves // it says that something is left to do
	supposes
	promises
	presents
	stumbles // it tells of a failure
	jests
	refuses
	revises // it changes a value
	cancels
	recants   // it admits a mistake
	undoes    // it asks for something to be taken back
	qualifies // a later clause says how to work

	// Its relation to other items.

	quoted     // the goal or a pick holds these words already
	restated   // later words have much the same topics
	repeats    // a more needed item has much the same topics
	summarised // the host's summary has it

	cueCount
)

// cues is a set of them.
type cues uint64

const _ = 64 - cueCount // which does not compile once they outgrow it

func (c cues) with(one cue) cues { return c | 1<<one }

func (c cues) withIf(one cue, holds bool) cues {
	if holds {
		return c.with(one)
	}
	return c
}

func (c cues) has(one cue) bool { return c&(1<<one) != 0 }

func (c cues) any(some ...cue) bool { return c.only(some...) != 0 }

func (c cues) only(some ...cue) (kept cues) {
	for _, one := range some {
		kept = kept.withIf(one, c.has(one))
	}
	return kept
}

// evidence is all that an item's need is judged by.
type evidence struct {
	cues
	// age counts the exchanges since it arose, and place the items before it in its message.
	age, place int
	// rating is the log-odds that a person's sentence is a lasting instruction.
	rating float64
	// echo is the share of its topics that the person had just named, and recurs the share that come up again later.
	echo, recurs float64
	// disputed says that the owner has since said no about its subject, and reworked that the agent has since told of undoing that.
	disputed, reworked bool
}
