package redact

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"unicode/utf16"
	"unicode/utf8"
)

// Hidden stands in for a secret.
const Hidden = "[hidden]"

// shortestPart is the length from which the start of a secret is hidden too,
// since an error may quote an answer and cut it off in the middle of one.
const shortestPart = 8

// The secrets belong to the process and not to a run, because the terminal and
// a campaign's summary are shared by many runs.
var secrets struct {
	sync.Mutex
	known    []string
	replacer atomic.Pointer[strings.Replacer]
}

// AddPassword has a password hidden from now on, also as it looks when quoted, in
// a URL, in base64, or beside its user in HTTP's basic authentication.
func AddPassword(user, password string) {
	inGo := strconv.Quote(password)
	inJSON, _ := json.Marshal(password) // Marshalling a string cannot fail.
	var parts []string
	for _, form := range []string{
		password, inGo[1 : len(inGo)-1], string(inJSON[1 : len(inJSON)-1]), url.QueryEscape(password), url.PathEscape(password),
		base64.StdEncoding.EncodeToString([]byte(password)), base64.StdEncoding.EncodeToString([]byte(user + ":" + password)),
	} {
		for end := min(shortestPart, len(form)); end <= len(form); end++ {
			parts = append(parts, form[:end])
		}
	}
	add(parts)
}

// AddValue has texts hidden from now on, also as they look when quoted or in a URL.
// Unlike a password's, their starts are not, since those may be such words as https://.
func AddValue(texts ...string) {
	var forms []string
	for _, text := range texts {
		text = strings.TrimSpace(text)
		inGo := strconv.Quote(text)
		inJSON, _ := json.Marshal(text) // Marshalling a string cannot fail.
		// Python and Java write what is not ASCII as escapes of UTF-16.
		var escaped strings.Builder
		for _, unit := range utf16.Encode([]rune(string(inJSON[1 : len(inJSON)-1]))) {
			if unit < utf8.RuneSelf {
				escaped.WriteByte(byte(unit))
			} else {
				fmt.Fprintf(&escaped, `\u%04x`, unit)
			}
		}
		// A program may take a URL or a connection string apart, and log its password alone.
		for _, found := range innerPassword.FindAllStringSubmatch(text, -1) {
			decoded, _ := url.PathUnescape(found[1]) // One that is not escaped stands as it is.
			forms = append(forms, found[1], decoded, found[2])
		}
		forms = append(forms, escaped.String(), text, inGo[1:len(inGo)-1], string(inJSON[1:len(inJSON)-1]), url.QueryEscape(text))
	}
	add(forms)
}

var innerPassword = regexp.MustCompile(`://[^/:@\s]*:([^\s]+)@|(?i:password|pwd|secret|token)=([^\s;&]{4,})`)

// keyLine matches a line of base64 in a PEM file, unless it is so short that it
// could be any word.
var keyLine = regexp.MustCompile(`[A-Za-z0-9+/=]{16,}`)

// AddKey has the lines of a private key in PEM hidden from now on.
func AddKey(pem []byte) { add(keyLine.FindAllString(string(pem), -1)) }

func add(texts []string) {
	secrets.Lock()
	defer secrets.Unlock()
	// A replacer prefers its earlier pairs, so the longest go first.
	all := slices.DeleteFunc(slices.Concat(secrets.known, texts), func(text string) bool { return text == "" })
	slices.SortFunc(all, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	if all = slices.Compact(all); len(all) == len(secrets.known) {
		return
	}
	secrets.known = all
	pairs := []string{Hidden, Hidden} // Text may be hidden twice on its way.
	for _, text := range all {
		pairs = append(pairs, text, Hidden)
	}
	secrets.replacer.Store(strings.NewReplacer(pairs...))
}

// Secrets returns text with a stand-in for each secret.
func Secrets(text string) string {
	if r := secrets.replacer.Load(); r != nil {
		return r.Replace(text)
	}
	return text
}

// Error returns err, or if its text has a secret, an error with only the rest.
func Error(err error) error {
	if err != nil && Secrets(err.Error()) != err.Error() {
		return errors.New(Secrets(err.Error()))
	}
	return err
}
