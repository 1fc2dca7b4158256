/**
 * The writes after which the guest is killed, in the order that it meets them. Each costs a start of Node on an
 * emulated CPU, so what the contract suite shows on the host, such as a repeated `luksFormat`, is left to it.
 */
export const KILL_POINTS = [
  "Initialise STORAGE",
  "Initialise DRBD",
  "Initialise ext4",
  "freeze",
  "fill",
  "Renew DRBD",
  "Extend STORAGE",
  "Grow LUKS",
  "Grow DRBD"
]
