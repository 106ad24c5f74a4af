package policy

import (
	"strings"
	"testing"
)

func TestOneRuleWithholdsAndRedacts(t *testing.T) {
	const secret = "/s3cret+base64value"
	for _, name := range strings.Fields(`GITHUB_TOKEN SECRET_KEY_BASE API_KEY_PROD DB_PASS MYSQL_PWD GH_PAT X_SECRET PGPASSWORD
		AWS_ACCESS_KEY_ID STRIPE_KEY2 npm_config__authToken gpg_passphrase TF_TOKEN_app_terraform_io
		NPM_AUTH CI_JOB_JWT SLACK_WEBHOOK_URL BW_SESSION OP_SESSION_work API_KEYS`) {
		if !IsCredential(name, secret) || FindSecrets([]string{name + "=" + secret}, nil).Redact(secret) != Redacted {
			t.Errorf("%s is not taken for a credential", name)
		}
	}
	for _, pair := range strings.Fields(`SORT_KEY=created_at_desc GIT_CONFIG_KEY_0=commit.gpgsign PWD=/no/such/folder OLDPWD=/no/such/folder
		PATH=/usr/bin:/bin MAX_THINKING_TOKENS=32000 TOKEN_BUDGET=32000 USE_API_KEY=true KEYBOARD=en_US.example BYPASS=everything-here
		TOKEN_URL=https://example.com/token SSH_ASKPASS=/usr/bin/ask REMOTE=ssh://git@example.com:22/a NPM=https://example.com:4873/@scope
		AUTH_MODE=single-sign-on SSH_AUTH_SOCK=/no/such/socket SORT_KEYS=created_at,name JAVA_OPTS=-Dtokenizer=simple-one XDG_SESSION=wayland-session`) {
		if name, value, _ := strings.Cut(pair, "="); IsCredential(name, value) || len(FindSecrets([]string{pair}, nil)) > 0 {
			t.Errorf("%s is taken for a credential", pair)
		}
	}
}

func TestPasswordsInsideValues(t *testing.T) {
	for url, want := range map[string]string{
		"postgres://u:pw@db/app": "postgres://[redacted]db/app",
		"jdbc:postgresql://db/app?user=u&password=a-long-password&ssl=true": "jdbc:postgresql://db/app?user=u&password=[redacted]&ssl=true",
		"AccountName=a;AccountKey=bG9uZyBlbm91Z2g=;Suffix=b":                "AccountName=a;AccountKey=[redacted];Suffix=b",
		"redis://:a-long-p@ssword-here@cache:1/":                            "redis://[redacted]cache:1/",
	} {
		if got := FindSecrets([]string{"DATABASE_URL=" + url}, nil).Redact(url); got != want || !IsCredential("DATABASE_URL", url) {
			t.Errorf("%s becomes %s", url, got)
		}
	}
}
