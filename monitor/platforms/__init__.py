"""Each platform's own records, turned into the values of writings."""

from monitor.platforms import bluesky, discord, discourse, erisk, mastodon, reddit, slack, telegram, x

# In the order in which they are tried. Those with the loosest shapes come last.
PLATFORMS = {
    module.PLATFORM.name: module.PLATFORM
    for module in (bluesky, mastodon, erisk, slack, discord, telegram, discourse, reddit, x)
}
