package redact

import (
	"math/bits"
	"slices"
	"sync"
)

const (
	filterBits = 15
	chainBits  = 10
	// mostRules is room for them all, since a hook pays for every page that a list touches as it grows.
	mostRules = 512
)

// index finds the rules whose cue may stand at a place, by three of the cue's bytes.
type index struct {
	filter  [1 << filterBits]uint8
	chains  [1 << chainBits]uint16
	entries []entry // the first ends every chain
}

type entry struct {
	rule
	gram   uint32
	offset uint16 // of the gram in the cue
	next   uint16
}

var cues = sync.OnceValue(func() *index {
	x := &index{entries: make([]entry, 1, mostRules)}
	for _, r := range slices.Backward(rules()) { // a chain is read from its newest entry
		x.add(r)
	}
	return x
})

// rarest returns where the three bytes of cue begin that ordinary text is least likely to hold.
func rarest(cue string) (offset int) {
	best := -1
	for i := range len(cue) - 2 {
		score := 0
		for j := i; j < i+3; j++ {
			switch c := cue[j] | 0x20; {
			case cue[j] == ' ', in(c, "etaoinsr"):
			case in(c, "cdlupmf"):
				score++
			default:
				score += 2
			}
		}
		if score > best && (i == 0 || isBare(cue[i]) || cue[i] == ' ') {
			best, offset = score, i
		}
	}
	return offset
}

// gramAt gives three bytes without their letter case.
func gramAt(s string, i int) uint32 {
	return uint32(s[i]) | uint32(s[i+1])<<8 | uint32(s[i+2])<<16 | 0x202020
}

// hash mixes the low three bytes of gram into a number of so many bits.
func hash(gram uint32, size int) uint32 { return gram * (0x3779B1 << 8) >> (32 - size) }

func (x *index) add(r rule) {
	offset := rarest(r.cue)
	gram := gramAt(r.cue, offset)
	x.filter[hash(gram, filterBits)] = 1
	chain := &x.chains[hash(gram, chainBits)]
	x.entries = append(x.entries, entry{r, gram, uint16(offset), *chain})
	*chain = uint16(len(x.entries) - 1)
}

// seek returns the first place from i on where an @ stands or a cue's gram may begin, or len(s).
func (x *index) seek(s string, i int) int {
	const ones = 0x0101010101010101
	hit := func(w uint64) uint64 { return uint64(x.filter[hash(uint32(w), filterBits)]) }
	for ; i+8 <= len(s); i += 6 { // six places at a time, without a branch
		b := s[i : i+8]
		w := uint64(b[0]) | uint64(b[1])<<8 | uint64(b[2])<<16 | uint64(b[3])<<24 | uint64(b[4])<<32 | uint64(b[5])<<40 | uint64(b[6])<<48 | uint64(b[7])<<56
		at := w ^ '@'*ones // has a zero byte where w has an @
		w |= 0x20 * ones
		if hit(w)|hit(w>>8)|hit(w>>16)|hit(w>>24)|hit(w>>32)|hit(w>>40)|(at-ones)&^at&(0x80*ones>>16) != 0 {
			hits := hit(w) | hit(w>>8)<<8 | hit(w>>16)<<16 | hit(w>>24)<<24 | hit(w>>32)<<32 | hit(w>>40)<<40 | (at-ones)&^at&(0x80*ones)
			return i + bits.TrailingZeros64(hits)/8
		}
	}
	for ; i+3 <= len(s); i++ {
		if s[i] == '@' || hit(uint64(gramAt(s, i))) != 0 {
			return i
		}
	}
	return len(s)
}

// next returns the first secret whose cue is at or after from.
func next(s string, from int) span {
	x := cues()
	fresh := func(p *span) bool {
		p.start = max(p.start, from)
		return !p.empty() && has(s[p.start:p.end], func(c byte) bool { return !in(c, mark) })
	}
	for i := x.seek(s, from); i < len(s); i = x.seek(s, i+1) {
		if s[i] == '@' {
			if p := userInfo(s, i); fresh(&p) {
				return p
			}
		}
		gram := gramAt(s, i)
		for n := x.chains[hash(gram, chainBits)]; n != 0; n = x.entries[n].next {
			e := &x.entries[n]
			if at := i - int(e.offset); e.gram == gram && at >= from && hasPrefixFold(s[at:], e.cue) {
				if p := e.find(s, at); fresh(&p) {
					return p
				}
			}
		}
	}
	return span{}
}
