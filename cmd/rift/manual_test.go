package main

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const checkout = "../.."

var (
	codeBlock   = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	link        = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	punctuation = regexp.MustCompile(`[^\pL\pN _-]`)
	comment     = regexp.MustCompile(`(?m) # .*$`)
)

// manual returns the text of each page, by its path.
func manual(t *testing.T) map[string]string {
	t.Helper()
	pages := map[string]string{}
	for _, pattern := range []string{"*.md", "docs/*.md"} {
		paths, err := filepath.Glob(filepath.Join(checkout, pattern))
		if err != nil || len(paths) == 0 {
			t.Fatalf("no page matches %s: %v", pattern, err)
		}
		for _, path := range paths {
			text, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			pages[path] = string(text)
		}
	}
	return pages
}

// campaignGuides returns the two parts of one page, each of whose commands a test runs.
func campaignGuides(t *testing.T) (nightly, gate []byte) {
	t.Helper()
	page, err := os.ReadFile(filepath.Join(checkout, "docs", "campaigns.md"))
	if err != nil {
		t.Fatal(err)
	}
	nightly, gate, found := bytes.Cut(page, []byte("\n## Gating a release\n"))
	if !found {
		t.Fatal("the page on campaigns has no section on gating a release")
	}
	return nightly, gate
}

// inProse returns the pattern's group wherever it matches outside a page's code blocks.
func inProse(pattern *regexp.Regexp, page string) (found []string) {
	for _, match := range pattern.FindAllStringSubmatch(codeBlock.ReplaceAllString(page, ""), -1) {
		found = append(found, match[1])
	}
	return found
}

// hasAnchor names a page's headings as GitHub does.
func hasAnchor(page, anchor string) bool {
	return slices.ContainsFunc(inProse(heading, page), func(title string) bool {
		return anchor == strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(title), ""), " ", "-")
	})
}

func TestManualLinksResolve(t *testing.T) {
	pages, readme := manual(t), filepath.Join(checkout, "README.md")
	listed := map[string]bool{readme: true}
	for path, page := range pages {
		for _, target := range inProse(link, page) {
			if strings.Contains(target, "://") {
				continue
			}
			name, anchor, _ := strings.Cut(target, "#")
			file := path
			if name != "" {
				file = filepath.Join(filepath.Dir(path), name)
			}
			if _, err := os.Stat(file); err != nil {
				t.Errorf("%s links to %s: %v", path, target, err)
			} else if anchor != "" && !hasAnchor(pages[file], anchor) {
				t.Errorf("%s links to %s, and there is no such heading", path, target)
			}
			listed[file] = listed[file] || path == readme
		}
	}
	for path := range pages {
		if filepath.Base(filepath.Dir(path)) == "docs" && !listed[path] {
			t.Errorf("the README does not link to %s", path)
		}
	}
}

func TestManualCommandsParse(t *testing.T) {
	var calls int
	for path, page := range manual(t) {
		for _, block := range codeBlock.FindAllStringSubmatch(page, -1) {
			if block[1] != "sh" {
				continue
			}
			for _, args := range invocations(comment.ReplaceAllString(block[2], "")) {
				calls++
				if _, err := parse(args); err != nil {
					t.Errorf("%s: `rift %s`: %v", path, strings.Join(args, " "), err)
				}
			}
		}
	}
	if calls == 0 {
		t.Error("no command was found in the manual")
	}
}
