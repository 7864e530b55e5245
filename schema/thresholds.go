package schema

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var (
	declaredThreshold = regexp.MustCompile(`\(\s*'(\w+)'\s*,\s*[-\d.]`)
	usedThreshold     = regexp.MustCompile(`threshold\['(\w+)'\]`)
)

// thresholds returns each rule's list of (name, default, meaning).
func thresholds(rules []rule) (lists []string) {
	for _, r := range rules {
		if r.thresholds != "" {
			lists = append(lists, r.thresholds)
		}
	}
	return lists
}

func (r *rule) thresholdNames() (names []string) {
	for _, match := range declaredThreshold.FindAllStringSubmatch(r.thresholds, -1) {
		names = append(names, match[1])
	}
	return names
}

// checkThresholds refuses a threshold that is declared twice, or that a rule uses and none declares.
func checkThresholds(rules []rule) error {
	declaredIn := map[string]string{}
	for _, r := range rules {
		for _, name := range r.thresholdNames() {
			if other, taken := declaredIn[name]; taken {
				return fmt.Errorf("%s: the threshold %s is already declared in %s", r.file, name, other)
			}
			declaredIn[name] = r.file
		}
		sections := []string{r.terms}
		for _, tried := range r.forEachCounter() {
			for _, expression := range tried.expressions() {
				sections = append(sections, *expression)
			}
		}
		if err := checkThresholdsUsed(r.file, strings.Join(sections, "\n"), rules); err != nil {
			return err
		}
	}
	return nil
}

// checkThresholdsUsed is needed because ClickHouse reads an unknown name as 0, with no error.
func checkThresholdsUsed(file, sql string, rules []rule) error {
	for _, match := range usedThreshold.FindAllStringSubmatch(sql, -1) {
		if !slices.ContainsFunc(rules, func(r rule) bool { return slices.Contains(r.thresholdNames(), match[1]) }) {
			return fmt.Errorf("%s: no rule declares the threshold %s", file, match[1])
		}
	}
	return nil
}
