package doctor

import (
	"errors"
	"os"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/storage"
)

// Cron names the receipt for the crontab line. Any other is named after its host.
const Cron = "cron"

// Receipt is init's note of something that it installed.
type Receipt struct {
	// Exe is the binary that the installation runs.
	Exe string    `json:"exe"`
	At  time.Time `json:"at"`
	// Minutes is the time between the runs of a crontab line.
	Minutes int `json:"minutes,omitzero"`
}

func receiptFile(s storage.Store, name string) *storage.Document {
	return s.Document(storage.Receipts, name)
}

// ReadReceipt gives the zero receipt, and false, if there is none that can be read.
func ReadReceipt(s storage.Store, name string) (Receipt, bool) {
	var r Receipt
	if receiptFile(s, name).Load(&r) != nil {
		return Receipt{}, false
	}
	return r, true
}

// Keep stores the receipt.
func (r Receipt) Keep(s storage.Store, name string) error { return receiptFile(s, name).Save(r) }

// DropReceipt forgets an installation that has been undone, and its hooks' firings, which say nothing of a later one.
func DropReceipt(s storage.Store, name string) error {
	return errors.Join(os.RemoveAll(receiptFile(s, name).Path), s.ForgetFirings(name))
}
