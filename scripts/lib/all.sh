# shellcheck shell=bash
# The one file that a command sources.

# shellcheck source=scripts/lib/common.sh
source "${BASH_SOURCE[0]%/*}/common.sh"
# shellcheck source=scripts/lib/packages.sh
source "${BASH_SOURCE[0]%/*}/packages.sh"
# shellcheck source=scripts/lib/cassert.sh
source "${BASH_SOURCE[0]%/*}/cassert.sh"
# shellcheck source=scripts/lib/prefix.sh
source "${BASH_SOURCE[0]%/*}/prefix.sh"
# shellcheck source=scripts/lib/build.sh
source "${BASH_SOURCE[0]%/*}/build.sh"
# shellcheck source=scripts/lib/server.sh
source "${BASH_SOURCE[0]%/*}/server.sh"
# shellcheck source=scripts/lib/bench.sh
source "${BASH_SOURCE[0]%/*}/bench.sh"
