package system

import "regexp"

// OnRestart makes a set-up command run before each start on data that was kept,
// and not on an empty directory. It is for what a service manager or an operator
// does to bring a node back, such as finding where its log ends.
type OnRestart struct {
	Match    Pattern `json:"match,omitempty"`    // for the lines of the command's output
	Pass     string  `json:"pass,omitempty"`     // one more argument for the store, if a line matches; $1 is its first group
	Optional bool    `json:"optional,omitempty"` // the store starts even if the command fails
}

// A Pattern is a regular expression.
type Pattern string

// UnmarshalText implements encoding.TextUnmarshaler.
func (p *Pattern) UnmarshalText(text []byte) error {
	_, err := regexp.Compile(string(text))
	*p = Pattern(text)
	return err
}

// Argument returns what a line of the command's output gives the store, or "".
func (r *OnRestart) Argument(line []byte) string {
	pattern := regexp.MustCompile(string(r.Match)) // It compiled when it was read.
	if match := pattern.FindSubmatchIndex(line); match != nil {
		return string(pattern.Expand(nil, []byte(r.Pass), line, match))
	}
	return ""
}
