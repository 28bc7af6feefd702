package report

import "html/template"

// Style returns the style sheet of a run's page, for pages that should look like it.
func Style() (template.CSS, error) { return asset[template.CSS]("report.css") }
