package config

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/core/policy"
	"github.com/ctxkeel/ctxkeel/internal/core/redact"
)

// plain gives a value as text, whatever its letter case and the spaces around it.
func plain(value any) string { return strings.ToLower(strings.TrimSpace(fmt.Sprint(value))) }

func choice[T ~string](target *T, allowed ...T) field {
	return field{
		get: func() any { return *target },
		set: func(value any) error {
			if !slices.Contains(allowed, T(plain(value))) {
				return fmt.Errorf("must be one of %s, not %.40q", strings.ReplaceAll(strings.Trim(fmt.Sprint(allowed), "[]"), " ", ", "), fmt.Sprint(value))
			}
			*target = T(plain(value))
			return nil
		},
	}
}

func text(target *string) field {
	return field{
		get: func() any { return *target },
		set: func(value any) error {
			s, ok := value.(string)
			if !ok {
				return errors.New("must be text in quotation marks")
			}
			*target = strings.TrimSpace(s)
			return nil
		},
	}
}

// words is a list of texts, limited to those allowed if any are given.
func words(target *[]string, allowed ...string) field {
	return field{
		get: func() any { return append([]string{}, *target...) },
		set: func(value any) error {
			items, ok := value.([]any)
			if !ok {
				items = []any{value}
			}
			list := make([]string, len(items))
			for i, item := range items {
				switch item.(type) {
				case string, int64: // a chat's id is often typed as a number
					list[i] = fmt.Sprint(item)
				default:
					return errors.New(`must be a list such as ["a", "b"]`)
				}
				if allowed != nil {
					if err := choice(&list[i], allowed...).set(item); err != nil {
						return err
					}
				}
			}
			*target = list
			return nil
		},
	}
}

func command(target *[]string) field {
	return field{
		reach: userOnly,
		get:   func() any { return redact.Text(strings.Join(*target, " ")) },
		set: func(value any) error {
			if items, ok := value.([]any); !ok || len(items) == 0 {
				return errors.New(`must be a program and its arguments, such as ["sh", "-c", "…"]`)
			}
			return words(target).set(value)
		},
	}
}

// number is a whole number. Zero stands for one that is found out.
func number(target *int, least int) field {
	return field{
		get: func() any {
			if *target == 0 {
				return nil
			}
			return *target
		},
		set: func(value any) error {
			n, ok := ParseAmount(fmt.Sprint(value))
			if !ok || n < least {
				return fmt.Errorf(`must be a whole number from %d, such as 200000, "200K" or "8 MB", not %.40q`, least, fmt.Sprint(value))
			}
			*target = n
			return nil
		},
	}
}

// ParseAmount reads a whole number as people write it: 200000, 200,000, 200K, 1.5M, 8 MB or 8 MiB.
func ParseAmount(text string) (int, bool) {
	text = strings.ReplaceAll(plain(text), "_", "")
	digits := strings.TrimRight(text, "kmgib ")
	unit, known := map[string]float64{
		"": 1, "b": 1, "k": 1e3, "kb": 1e3, "m": 1e6, "mb": 1e6, "gb": 1e9, "kib": 1 << 10, "mib": 1 << 20,
	}[strings.TrimSpace(text[len(digits):])]
	groups := strings.Split(digits, ",")
	if slices.ContainsFunc(groups[1:], func(group string) bool { return len(group) != 3 }) { // a decimal comma
		return 0, false
	}
	n, err := strconv.ParseFloat(strings.Join(groups, ""), 64)
	n *= unit
	return int(math.Round(n)), known && err == nil && n >= 0 && n <= math.MaxInt32 && math.Abs(n-math.Round(n)) < 1e-6
}

func level(target *policy.Level) field {
	return field{
		get: func() any { return target.String() },
		set: func(value any) error {
			var name string
			if err := choice(&name, "warning", "critical", "emergency", "lockdown", "off").set(value); err != nil {
				return err
			}
			return target.UnmarshalText([]byte(name))
		},
	}
}

func threshold(target *policy.Threshold, orLevel bool) field {
	const fewestTokens = 1000
	return field{
		get: func() any { return target.String() },
		set: func(value any) error {
			digits, percent := strings.CutSuffix(plain(value), "%")
			share, err := strconv.ParseFloat(strings.TrimSpace(digits), 64)
			if percent {
				share /= 100
			}
			var named policy.Level
			switch tokens, whole := ParseAmount(plain(value)); {
			case err == nil && share > 0 && share <= 1:
				*target = policy.Threshold{Share: share}
			case whole && tokens >= fewestTokens:
				*target = policy.Threshold{Tokens: tokens}
			case orLevel && level(&named).set(value) == nil:
				*target = policy.Threshold{Level: named}
			case orLevel:
				return fmt.Errorf(`must be a level, "off", a share such as "85%%", or tokens from %d, not %.40q`, fewestTokens, fmt.Sprint(value))
			default:
				return fmt.Errorf(`must be a share such as "60%%" or 0.6, or tokens from %d, not %.40q`, fewestTokens, fmt.Sprint(value))
			}
			return nil
		},
	}
}

func duration(target *time.Duration) field {
	const day = 24 * time.Hour
	return field{
		get: func() any {
			switch {
			case *target == 0:
				return "forever"
			case *target%day == 0:
				return fmt.Sprintf("%dd", *target/day)
			}
			return strings.Replace(strings.Replace(target.String(), "m0s", "m", 1), "h0m", "h", 1)
		},
		set: func(value any) error {
			span, ok := parseSpan(plain(value))
			if !ok {
				return fmt.Errorf(`must be a time such as "30m", "2h", "7d" or "forever", not %.40q`, fmt.Sprint(value))
			}
			*target = span
			return nil
		},
	}
}

// parseSpan reads a length of time such as 30m, 2h or 7d. "forever" is 0.
func parseSpan(text string) (time.Duration, bool) {
	const mostDays = 36_500
	text = strings.ReplaceAll(plain(text), " ", "")
	if days, err := strconv.Atoi(strings.TrimSuffix(text, "d")); err == nil && strings.HasSuffix(text, "d") {
		return time.Duration(days) * 24 * time.Hour, days > 0 && days <= mostDays
	}
	span, err := time.ParseDuration(text)
	return span, text == "forever" || err == nil && span > 0
}
