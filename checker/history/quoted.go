package history

import (
	"bytes"
	"math/bits"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// unquote reads the JSON or EDN string whose opening quote is at text[start].
// It returns its characters and the position after it: -1 if it is not closed.
func unquote(text []byte, start int) (characters []byte, end int) {
	if rest := text[start+1:]; len(rest) >= 8 { // Most strings are short words, whose end is found with no loop.
		word := firstWord(rest)
		quotes, slashes := word^'"'*eachByte, word^'\\'*eachByte
		if n := bits.TrailingZeros64(((quotes-eachByte)&^quotes|(slashes-eachByte)&^slashes)&(0x80*eachByte)) / 8; n < 8 && rest[n] == '"' {
			return rest[:n], start + n + 2
		}
	}
	escaped := false
	for i := start + 1; i < len(text); i++ {
		switch text[i] {
		case '\\':
			escaped = true
			i++
		case '"':
			if escaped {
				return unescape(text[start+1 : i]), i + 1
			}
			return text[start+1 : i], i + 1
		}
	}
	return nil, -1
}

// unescape leaves an unknown escape, and half a surrogate pair, as written.
func unescape(text []byte) []byte {
	const letters, meanings = `btnfr"\/`, "\b\t\n\f\r\"\\/"
	out := make([]byte, 0, len(text))
	for {
		i := bytes.IndexByte(text, '\\')
		if i < 0 {
			return append(out, text...)
		}
		out, text = append(out, text[:i]...), text[i:]
		r, size := codeUnit(text), len(`\u0000`)
		if utf16.IsSurrogate(r) {
			if pair := utf16.DecodeRune(r, codeUnit(text[size:])); pair != utf8.RuneError {
				r, size = pair, 2*size
			}
		}
		if letter := strings.IndexByte(letters, text[1]); letter >= 0 {
			out, text = append(out, meanings[letter]), text[2:]
		} else if utf8.ValidRune(r) {
			out, text = utf8.AppendRune(out, r), text[size:]
		} else {
			out, text = append(out, text[:2]...), text[2:]
		}
	}
}

// codeUnit reads the \uXXXX that text starts with, or returns -1.
func codeUnit(text []byte) rune {
	if len(text) >= len(`\u0000`) && string(text[:2]) == `\u` {
		if n, err := strconv.ParseUint(string(text[2:6]), 16, 16); err == nil {
			return rune(n)
		}
	}
	return -1
}
