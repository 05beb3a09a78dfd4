# Writes OUTPUT, a compressed GPT disk that boots under BIOS and UEFI, with no loop device and no mount.
#   OUTPUT KERNEL-ARGUMENTS NAME:MIB...
# The current folder has vmlinuz, initrd.img and the unpacked boot loaders. After the boot partition comes
# an ext4 partition for each NAME, which holds the folder of that name if there is one.
output=$1 arguments=$2
shift 2

mkdir -p esp/EFI/BOOT esp/loader/entries
mv vmlinuz initrd.img esp/
cp usr/lib/systemd/boot/efi/systemd-bootx64.efi esp/EFI/BOOT/BOOTX64.EFI
printf 'linux /vmlinuz\ninitrd /initrd.img\noptions %s\n' "$arguments" >esp/loader/entries/lab.conf
printf 'default lab\nlabel lab\nlinux /vmlinuz\ninitrd /initrd.img\nappend %s\n' "$arguments" >esp/syslinux.cfg
size=$(($(du -sm --apparent-size esp | cut -f 1) + 2))
mkfs.fat -C -n ESP -h 2048 esp.part $((size * 1024))
mcopy -s -i esp.part esp/* ::
usr/bin/syslinux --install esp.part
dd if=esp.part of=disk bs=1M seek=1 conv=sparse
# Attribute 2 marks the partition that the code in the first sector starts.
table=(--new "1:1M:+${size}M" --typecode 1:ef00 --change-name 1:ESP --attributes 1:set:2)

number=1 end=$((1 + size))
for partition; do
	name=${partition%:*} size=${partition#*:} number=$((number + 1))
	mkdir -p "$name"
	mkfs.ext4 -q -L "$name" -d "$name" "$name.part" "${size}M"
	dd if="$name.part" of=disk bs=1M seek=$end conv=sparse
	table+=(--new "$number:${end}M:+${size}M" --change-name "$number:$name")
	end=$((end + size))
done

truncate -s $((end + 1))M disk
sgdisk "${table[@]}" disk
dd if=usr/lib/syslinux/mbr/gptmbr.bin of=disk bs=440 count=1 conv=notrunc
zstd -q disk -o "$output"
