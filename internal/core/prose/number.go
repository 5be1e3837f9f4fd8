package prose

import (
	"strconv"
	"strings"
)

// Grouped writes 120000 as 120,000.
func Grouped(n int) string {
	digits := strconv.Itoa(n)
	for i := len(digits) - 3; i > 0 && digits[i-1] != '-'; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// Short writes 128706 as 129K.
func Short(tokens int) string {
	switch {
	case tokens >= 999_500:
		return strconv.FormatFloat(float64(tokens)/1e6, 'g', 3, 64) + "M"
	case tokens >= 1000:
		return strconv.Itoa((tokens+500)/1000) + "K"
	}
	return strconv.Itoa(tokens)
}

// Size writes 9100000 as 9.1 MB.
func Size(bytes int) string {
	switch {
	case bytes >= 999_500:
		return strings.TrimSuffix(strconv.FormatFloat(float64(bytes)/1e6, 'f', 1, 64), ".0") + " MB"
	case bytes >= 1000:
		return strconv.Itoa((bytes+500)/1000) + " KB"
	}
	return strconv.Itoa(bytes) + " B"
}

// Count writes "1 prompt" or "2 prompts".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Grouped(n) + " " + noun
}
