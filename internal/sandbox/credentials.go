package sandbox

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync"

	"legate/internal/product"
)

const (
	xdgConfig  = "${XDG_CONFIG_HOME:-~/.config}"
	xdgData    = "${XDG_DATA_HOME:-~/.local/share}"
	appSupport = "~/Library/Application Support"
	ghConfig   = "${GH_CONFIG_DIR:-~/.config/gh}"
	gnupgHome  = "${GNUPGHOME:-~/.gnupg}"
	dockerHome = "${DOCKER_CONFIG:-~/.docker}"
)

// credentialPaths is the built-in hidden list, apart from the agents' folders
// and legate's state. It names folders where it can, since the mask of a file is
// lost when the file is replaced. Package managers' settings are not on it:
// without ~/.npmrc, npm would ask the public registry for a private package.
var credentialPaths = []product.Path{
	// Keys and password stores.
	"~/.ssh", "~/.gnupg", gnupgHome, "~/.netrc", "${NETRC}", "~/.authinfo", "${PASSWORD_STORE_DIR:-~/.password-store}", "~/.pki",
	xdgData + "/keyrings", xdgData + "/kwalletd", "~/.1password", "~/.op", xdgConfig + "/op", xdgConfig + "/1Password", xdgConfig + "/Bitwarden CLI",
	xdgConfig + "/sops/age", "~/.vault-token", "~/.credentials", "~/.secrets", "~/.keys", "~/.Xauthority",
	product.Path(fmt.Sprint("/tmp/krb5cc_", os.Getuid())),
	// Git and its hosts.
	"~/.git-credentials", xdgConfig + "/git/credentials", "~/.gcm", ghConfig, xdgConfig + "/gh", xdgConfig + "/glab-cli", xdgConfig + "/hub", xdgConfig + "/github-copilot",
	// Clouds, containers and databases.
	"~/.aws", "${AWS_SHARED_CREDENTIALS_FILE}", "~/.azure", "${AZURE_CONFIG_DIR}", "~/.config/gcloud", "${CLOUDSDK_CONFIG}", "~/.gcloud", "~/.boto", "~/.s3cfg",
	"~/.oci", "~/.kube", "${KUBECONFIG}", "~/.docker", dockerHome, xdgConfig + "/containers/auth.json", xdgConfig + "/helm/registry",
	"~/.terraformrc", "~/.terraform.d/credentials.tfrc.json", "~/.pulumi/credentials.json", "~/.fly/config.yml", "~/.databrickscfg", xdgConfig + "/doctl", xdgConfig + "/rclone",
	xdgConfig + "/.wrangler", xdgConfig + "/netlify", xdgData + "/com.vercel.cli", "~/.cache/huggingface/token", "~/.pgpass", "~/.my.cnf",
	// Files that only publish packages.
	"~/.pypirc", "~/.gem/credentials",
	// Shell histories.
	"~/.bash_history", "~/.zsh_history", xdgData + "/fish/fish_history", xdgData + "/atuin", "~/.psql_history", "~/.mysql_history",
	// Browsers and mail.
	"~/.mozilla", xdgConfig + "/mozilla", "~/.thunderbird", xdgConfig + "/google-chrome", xdgConfig + "/chromium", xdgConfig + "/BraveSoftware",
	xdgConfig + "/microsoft-edge", xdgConfig + "/vivaldi", xdgConfig + "/opera", "~/snap/firefox", "~/snap/chromium", "~/.var/app",
	appSupport + "/Google/Chrome", appSupport + "/Chromium", appSupport + "/Firefox", appSupport + "/BraveSoftware", appSupport + "/Microsoft Edge",
	appSupport + "/Arc", "~/Library/Safari", "~/Library/Cookies", "~/Library/Mail", "~/Library/Messages",
	// The logins of agents that legate has no preset for.
	"~/.cursor/cli-config.json", xdgConfig + "/cursor", "~/.factory", xdgData + "/amp", xdgConfig + "/goose/secrets.yaml",
	// The sockets and secrets of the desktop session.
	"${XDG_RUNTIME_DIR}",
}

// packageVariables hold a package manager's own settings, or the way to the network.
var packageVariables = []string{
	"npm_config_*", "YARN_NPM_*", "BUN_CONFIG_*", "COREPACK_NPM_*", "PIP_*", "UV_INDEX*", "UV_DEFAULT_INDEX", "UV_EXTRA_INDEX_URL", "POETRY_HTTP_BASIC_*",
	"GOPROXY", "CARGO_REGISTRIES_*", "BUNDLE_*", "COMPOSER_AUTH", "GIT_CONFIG_*", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY",
}

// packageSettings are the user's files that may refer to a variable. A
// project's are left out, since a project must not widen its own sandbox.
var packageSettings = []product.Path{"${NPM_CONFIG_USERCONFIG:-~/.npmrc}", "${npm_config_userconfig}", "~/.yarnrc.yml", "~/.m2/settings.xml"}

var variableReference = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$\{(?:env\.)?(\w+)`) })

// Passed returns the names, or patterns, of the credentials that a confined
// child gets beside its agent's: those of pass_env, of its allowed services and
// of the package managers.
func Passed(r Request) []string {
	names := append(append([]string(nil), packageVariables...), r.PassEnv...)
	for _, s := range allowedServices(r) {
		names = append(names, s.variables...)
	}
	for _, path := range r.expand(packageSettings) {
		text, _ := os.ReadFile(path) // most are missing
		for line := range strings.Lines(string(text)) {
			if line = strings.TrimSpace(line); !strings.HasPrefix(line, "#") && !strings.HasPrefix(line, ";") {
				for _, match := range variableReference().FindAllStringSubmatch(line, -1) {
					names = append(names, match[1])
				}
			}
		}
	}
	return names
}
