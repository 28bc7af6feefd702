package yamlfile

import (
	"errors"
	"fmt"
	"slices"

	"github.com/goccy/go-yaml/token"
)

var (
	errTooDeep  = fmt.Errorf("nested more than %d deep", maxDepth)
	errTooWide  = fmt.Errorf("a mapping holds at most %d keys", maxKeys)
	errLongPath = fmt.Errorf("the keys that lead to a value come to at most %d bytes", maxPath)
	errTooEmpty = fmt.Errorf("a file leaves at most %d values empty", MaxEmpty)
	errOddKey   = errors.New("a key must be plain or quoted text")
)

// checkLimits finds what would make the parser's work grow with the square of the
// file, before the parser meets it: deep nesting, many keys in a row, long
// keys, which it copies for each value under them, and empty values, for each
// of which it moves the rest of the file.
func checkLimits(tokens token.Tokens) (line int, err error) {
	s := survey{last: &token.Token{Position: &token.Position{}}}
	for _, t := range tokens {
		if t.Type == token.CommentType {
			continue
		}
		if err := s.take(t); err != nil {
			return t.Position.Line, err
		}
		s.last = t
	}
	return 0, nil
}

// A survey follows a file's structure from its tokens alone.
type survey struct {
	blocks, brackets []level // those that are open
	last             *token.Token
	awaiting         token.Type // the dash or colon whose value has not begun
	empty            int
}

type level struct {
	column int  // of a block
	braces bool // of brackets
	keys   int
	key    int // the length of the current key; 0 before its colon
}

func (s *survey) take(t *token.Token) error {
	if s.endsEmptyValue(t) {
		s.empty++
	}
	if t.Type != token.AnchorType && t.Type != token.TagType && s.last.Type != token.AnchorType {
		s.awaiting = token.UnknownType
	}
	if at := t.Position; len(s.brackets) == 0 && (at.Line != s.last.Position.Line || s.last.Type == token.SequenceEntryType || len(s.blocks) == 0) {
		s.blocks = slices.DeleteFunc(s.blocks, func(b level) bool { return b.column > at.Column })
		if len(s.blocks) == 0 || s.innermost().column < at.Column {
			s.blocks = append(s.blocks, level{column: at.Column})
		}
	}
	switch in := s.innermost(); t.Type {
	case token.MappingKeyType:
		return errOddKey
	case token.SequenceStartType, token.MappingStartType:
		s.brackets = append(s.brackets, level{braces: t.Type == token.MappingStartType})
	case token.SequenceEndType, token.MappingEndType:
		s.brackets = s.brackets[:max(0, len(s.brackets)-1)]
	case token.CollectEntryType:
		in.key = 0
	case token.SequenceEntryType:
		s.awaiting = t.Type
	case token.MappingValueType:
		s.awaiting, in.key = t.Type, max(1, len(s.last.Value))
		if in.keys++; in.keys > maxKeys && (in.braces || len(s.brackets) == 0) {
			return errTooWide
		}
		if pathLength(s.blocks)+pathLength(s.brackets) > maxPath {
			return errLongPath
		}
	}
	switch {
	case len(s.blocks)+len(s.brackets) > maxDepth:
		return errTooDeep
	case s.empty > MaxEmpty:
		return errTooEmpty
	}
	return nil
}

func (s *survey) innermost() *level {
	if len(s.brackets) > 0 {
		return &s.brackets[len(s.brackets)-1]
	}
	return &s.blocks[len(s.blocks)-1]
}

// endsEmptyValue reports whether t comes where a value could have.
func (s *survey) endsEmptyValue(t *token.Token) bool {
	if len(s.brackets) > 0 {
		in := s.innermost()
		bareKey := in.braces && in.key == 0 && s.last.Type != token.MappingStartType && s.last.Type != token.CollectEntryType
		return (bareKey || s.awaiting == token.MappingValueType) &&
			(t.Type == token.CollectEntryType || t.Type == token.MappingEndType || t.Type == token.SequenceEndType)
	}
	if s.awaiting == token.UnknownType || t.Position.Line == s.last.Position.Line {
		return false
	}
	indent := t.Position.Column - s.innermost().column
	listUnderKey := s.awaiting == token.MappingValueType && t.Type == token.SequenceEntryType
	return indent < 0 || (indent == 0 && !listUnderKey)
}

func pathLength(levels []level) (n int) {
	for _, l := range levels {
		n += l.key
	}
	return n
}
