package yamlfile

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
)

// With its aliases written out, a file may come to maxSize. A value counts as
// its text and valueSize more.
const maxSize, valueSize = 8 * MaxBytes, 16

var innerTab = regexp.MustCompile(`\S *\t[ \t]*\S`)

func parse(data []byte, dir string, place func(line int) string) (*Node, error) {
	if len(data) > MaxBytes {
		return nil, fmt.Errorf("%s: the file is over the limit of %d bytes", place(1), MaxBytes)
	}
	if !utf8.Valid(data) {
		return nil, fmt.Errorf("%s: the file is not UTF-8: save it in that encoding", place(1))
	}
	// The lexer folds a block's last line only if a line end follows.
	text := strings.ReplaceAll(strings.TrimPrefix(string(data), "\ufeff"), "\r\n", "\n")
	tokens := lexer.Tokenize(strings.TrimSuffix(text, "\n") + "\n")
	if line, err := checkLimits(tokens); err != nil {
		return nil, fmt.Errorf("%s: %w", place(line), err)
	}
	// The lexer drops such a tab, so that 1<tab>2 would come out as 12.
	if i := slices.IndexFunc(tokens, func(t *token.Token) bool { return innerTab.MatchString(t.Origin) && !strings.Contains(t.Value, "\t") }); i >= 0 {
		return nil, fmt.Errorf("%s: a value without quotes has a tab in it: quote the value, or use a space", place(tokens[i].Position.Line))
	}
	file, err := parser.Parse(tokens, 0)
	if syntax, ok := errors.AsType[yaml.Error](err); ok && syntax.GetToken() != nil {
		line := syntax.GetToken().Position.Line
		return nil, fmt.Errorf("%s: %s%s", place(line), syntax.GetMessage(), whitespaceHint(text, line))
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", place(1), err)
	}
	docs := slices.DeleteFunc(file.Docs, func(d *ast.DocumentNode) bool { return d.Body == nil || d.Body.Type() == ast.DirectiveType })
	switch len(docs) {
	case 0:
		return &Node{Place: place(1)}, nil
	case 1:
		return (&converter{dir: dir, place: place, anchors: map[string]*Node{}}).convert(docs[0].Body, 0)
	}
	return nil, fmt.Errorf("%s: a second document starts here, and a file holds one", place(docs[1].Body.GetToken().Position.Line))
}

// whitespaceHint points out characters on a line that look like spaces, and to
// YAML are not.
func whitespaceHint(text string, line int) string {
	if lines := strings.Split(text, "\n"); line >= 1 && line <= len(lines) && strings.ContainsAny(lines[line-1], "\t\u00a0") {
		return "; the line has a tab or a no-break space: use plain spaces"
	}
	return ""
}

type converter struct {
	dir     string
	place   func(line int) string
	anchors map[string]*Node
	size    int
}

func (c *converter) convert(source ast.Node, depth int) (*Node, error) {
	n := &Node{Place: c.place(source.GetToken().Position.Line), Dir: c.dir}
	if depth > maxDepth {
		return nil, n.Errorf("%w", errTooDeep)
	}
	switch s := source.(type) {
	case *ast.NullNode:
	case *ast.AnchorNode:
		value, err := c.convert(s.Value, depth)
		if err != nil {
			return nil, err
		}
		c.anchors[s.Name.GetToken().Value] = value
		*n = *value
	case *ast.AliasNode:
		name := s.Value.GetToken().Value
		value, ok := c.anchors[name]
		if !ok {
			return nil, n.Errorf("no anchor &%s comes before this alias", name)
		}
		if c.size += value.Size(); c.size > maxSize {
			return nil, n.Errorf("with its aliases written out, the file is over %d bytes", maxSize)
		}
		if depth+value.height() > maxDepth {
			return nil, n.Errorf("%w", errTooDeep)
		}
		*n = *value
		return n, nil
	case *ast.TagNode:
		return c.convertTagged(n, s, depth)
	case *ast.LiteralNode:
		n.kind, n.Text = scalar, s.Value.Value
	case *ast.SequenceNode:
		n.kind = list
		for _, value := range s.Values {
			item, err := c.convert(value, depth+1)
			if err != nil {
				return nil, err
			}
			n.Items = append(n.Items, item)
		}
	case ast.MapNode:
		if err := c.convertMapping(n, s, depth); err != nil {
			return nil, err
		}
	default:
		n.kind, n.Text = scalar, s.GetToken().Value
	}
	c.size += valueSize + len(n.Text)
	return n, nil
}

// Size measures the tree as the limit on aliases does.
func (n *Node) Size() int {
	size := valueSize + len(n.Key) + len(n.Text)
	for _, item := range n.Items {
		size += item.Size()
	}
	return size
}

func (n *Node) height() (h int) {
	for _, item := range n.Items {
		h = max(h, 1+item.height())
	}
	return h
}

// convertTagged takes the tags that leave a value's text its meaning.
func (c *converter) convertTagged(n *Node, source *ast.TagNode, depth int) (*Node, error) {
	tag := source.Start.Value
	if !slices.Contains([]string{"!!str", "!!int", "!!float", "!!bool", "!!null", "!!seq", "!!map"}, tag) || source.Value == nil {
		return nil, n.Errorf("the tag %s means nothing here; if it is text, put it in quotes", tag)
	}
	value, err := c.convert(source.Value, depth+1)
	if err == nil && tag == "!!str" && source.Value.Type() == ast.NullType {
		value.kind, value.Text = scalar, source.Value.GetToken().Value
	}
	return value, err
}

func (c *converter) convertMapping(n *Node, source ast.MapNode, depth int) error {
	n.kind = mapping
	var inherited []*Node
	for pairs := source.MapRange(); pairs.Next(); {
		item, err := c.convert(pairs.Value(), depth+1)
		if err != nil {
			return err
		}
		key := pairs.Key().GetToken()
		item.Key, item.Place = key.Value, c.place(key.Position.Line)
		c.size += len(item.Key)
		switch pairs.Key().Type() {
		case ast.AliasType, ast.AnchorType, ast.TagType:
			return item.Errorf("%w", errOddKey)
		case ast.MergeKeyType:
			for _, parent := range item.AsList() {
				if parent.kind != mapping {
					return item.Errorf("<< takes a mapping, or a list of them")
				}
				inherited = append(inherited, parent.Items...)
			}
		default:
			n.Items = append(n.Items, item)
		}
		if len(n.Items)+len(inherited) > maxKeys {
			return item.Errorf("%w", errTooWide)
		}
	}
	taken := map[string]bool{}
	for _, item := range n.Items {
		taken[strings.ToLower(item.Key)] = true
	}
	for _, item := range inherited {
		if key := strings.ToLower(item.Key); !taken[key] {
			taken[key], n.Items = true, append(n.Items, item)
		}
	}
	return nil
}

// AsList lets one value stand for a list of one.
func (n *Node) AsList() []*Node {
	if n.kind == list {
		return n.Items
	}
	return []*Node{n}
}
