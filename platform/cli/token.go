package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"sync"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tsdlplatform/tsdl-platform/internal/charset"
	"github.com/tsdlplatform/tsdl-platform/internal/secret"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/access"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/api"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/node"
)

// tokenFlag chooses a token in place of the key.
type tokenFlag struct{ tokenFile string }

func (f *tokenFlag) register(flags *pflag.FlagSet) {
	flags.StringVar(&f.tokenFile, "token-file", "", "use the token in `FILE`, and no key (default: the token in $PLATFORM_TOKEN, if any)")
}

// wellFormed matches a token that was created, and the key's own.
var wellFormed = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:` + regexp.QuoteMeta(access.TokenPrefix) + `\w{26,}\.[\w-]{22}|[\w-]{43})$`)
})

// token returns nothing if the key is to be used. A flag counts for more than a variable. No error repeats a token.
func (f *clientFlags) token() (string, error) {
	text, from := os.Getenv("PLATFORM_TOKEN"), "$PLATFORM_TOKEN"
	switch {
	case strings.Contains(f.tokenFile, access.TokenPrefix):
		return "", managers.Wrong.Errorf("--token-file: the token itself was given in place of the name of its file")
	case f.tokenFile != "" && f.path != "":
		return "", managers.Wrong.Errorf("give --token-file or --key-file, not both")
	case f.tokenFile != "":
		var err error
		if text, err = readToken(f.tokenFile); err != nil {
			return "", managers.Wrong.Errorf("--token-file: %v", err)
		}
		from = f.tokenFile
	case f.path != "" || text == "":
		return "", nil
	}
	if text = strings.Trim(text, "\ufeff \t\r\n"); !wellFormed().MatchString(text) {
		return "", managers.Wrong.Errorf("%s does not hold a whole token, as `platform token create` prints it", from)
	}
	return text, nil
}

// readToken also reads UTF-16, which is what Windows PowerShell makes of a command's output.
func readToken(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, 1024))
	if encoding := charset.Of(data, nil); err == nil && encoding != nil {
		data, err = encoding.NewDecoder().Bytes(data)
	}
	return string(data), err
}

func (a *app) token() *cobra.Command {
	var f keyFlag
	command := &cobra.Command{
		Use:   "token",
		Short: "Print the key's own token for the HTTP API; or create, list and revoke others",
		Example: `  curl -H "Authorization: Bearer $(platform token)" http://127.0.0.1:7501/v1/status` + "\n" +
			"  platform token create night-shift --role operate --expires 30d",
		Args: cobra.NoArgs,
		RunE: a.action(func(context.Context, []string) error {
			k, err := f.key()
			if err == nil {
				_, err = fmt.Fprintln(a.out, k.Token())
			}
			return err
		}),
	}
	f.register(command.Flags())
	command.AddCommand(a.createToken(), a.listTokens(), a.revokeToken())
	return command
}

func (a *app) createToken() *cobra.Command {
	var f clientFlags
	var role, model, expires string
	command := f.client(&cobra.Command{
		Use:     "create NAME",
		Short:   "Make a token with a role, and print it this once",
		Example: "  platform token create night-shift --role operate --model station --expires 30d > night-shift.token",
		Args:    cobra.ExactArgs(1),
	})
	command.RunE = a.action(func(ctx context.Context, args []string) error {
		asked := api.TokenRequest{Name: args[0], Role: access.Role(role), Model: model}
		if command.Flags().Changed("expires") {
			asked.Expires = &expires
		}
		if command.Flags().Changed("model") && model == "" { // an unset variable must not widen the token
			return managers.Wrong.Errorf("--model needs a model's name; leave it out for all models")
		}
		client, err := f.nearest(model)
		if err != nil {
			return err
		}
		created, err := client.CreateToken(ctx, asked)
		if err != nil {
			return err
		}
		if f.json {
			return writeJSON(a.out, created)
		}
		_, err = fmt.Fprintln(a.out, created.Text)
		return err
	})
	command.Flags().StringVar(&role, "role", "", "what it may do, as a `ROLE`: view, operate, engineer or admin")
	command.Flags().StringVar(&model, "model", "", "limit it to this `MODEL`")
	command.Flags().StringVar(&expires, "expires", "", "end it after this `DURATION`, such as 12h or 30d (default: never)")
	cobra.CheckErr(command.MarkFlagRequired("role"))
	return command
}

func (a *app) listTokens() *cobra.Command {
	var f clientFlags
	return f.client(&cobra.Command{
		Use:   "list",
		Short: "List the tokens that have been created",
		Args:  cobra.NoArgs,
		RunE: a.action(func(ctx context.Context, _ []string) error {
			client, err := f.nearest("")
			if err != nil {
				return err
			}
			ctx, cancel := reading(ctx)
			defer cancel()
			tokens, err := client.Tokens(ctx)
			if err != nil {
				return err
			}
			if f.json {
				return writeJSON(a.out, tokens)
			}
			return printTokens(a.out, tokens)
		}),
	})
}

func printTokens(w io.Writer, tokens []node.TokenStatus) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NAME\tROLE\tMODEL\tCREATED\tBY\tEXPIRES")
	for _, t := range tokens {
		expires := "never"
		if !t.Expires.IsZero() {
			expires = t.Expires.Format(time.RFC3339)
		}
		if t.Expired {
			expires += " (expired)"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\n", t.Name, t.Role, cmp.Or(t.Model, "(all)"), t.Created.Format(time.RFC3339), tableCell(t.By), expires)
	}
	return table.Flush()
}

func (a *app) revokeToken() *cobra.Command {
	var f clientFlags
	return f.client(&cobra.Command{
		Use:   "revoke NAME",
		Short: "End a token, and the streams that it has open",
		Args:  cobra.ExactArgs(1),
		RunE: a.action(func(ctx context.Context, args []string) error {
			client, err := f.nearest("")
			if err != nil {
				return err
			}
			revoked, err := client.RevokeToken(ctx, args[0])
			if err != nil || !f.json {
				return err
			}
			return writeJSON(a.out, revoked)
		}),
	})
}

// destinationsFlag holds the rules by which a node lets callers below admin use its variables.
type destinationsFlag []string

func (f *destinationsFlag) register(flags *pflag.FlagSet) {
	flags.Func("allow-env-to", "let engineers send a variable to a broker or URL, as `VARIABLE=ADDRESS`; may be repeated", func(rule string) error {
		*f = append(*f, rule)
		return secret.CheckDestination(rule)
	})
}
