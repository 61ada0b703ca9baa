<#
.SYNOPSIS
Installs or upgrades zot from a release, on Windows.

.PARAMETER ReleaseUrl
The folder that holds a release's archives and its checksums.txt. ZOT_RELEASE_URL may give it instead.

.PARAMETER InstallDir
Where zot goes. ZOT_INSTALL_DIR may give it instead; otherwise it is %LOCALAPPDATA%\Programs\zot.

.PARAMETER NoModifyPath
Leave the user's PATH as it is.
#>
param(
    [string]$ReleaseUrl = $env:ZOT_RELEASE_URL,
    [string]$InstallDir = $env:ZOT_INSTALL_DIR,
    [switch]$NoModifyPath
)

# One block: a download of this script that is cut short does not parse, and under `iex` its functions and
# preferences stay out of the user's session. For the same session's sake it throws, and never exits.
& {
    $ErrorActionPreference = 'Stop'
    $ProgressPreference = 'SilentlyContinue'  # Windows PowerShell's progress bar slows a download tenfold

    function Get-Asset($name) {
        $path = Join-Path $work $name
        try {
            # Not Invoke-WebRequest, whose -OutFile takes the brackets in a folder's name for a pattern.
            (New-Object Net.WebClient).DownloadFile("$release/$name", $path)
        } catch {
            throw "cannot download $release/${name}: $($_.Exception.GetBaseException().Message)"
        }
        $path
    }

    function Expand-Release {
        # Windows on Arm runs the same archive.
        $pattern = '^[0-9a-f]{64} [ *]zot_[0-9A-Za-z.+-]+_windows_amd64\.zip$'
        $listed = @(@(Get-Content -LiteralPath (Get-Asset 'checksums.txt')) -match $pattern)
        if ($listed.Count -ne 1) { throw "$release/checksums.txt lists $($listed.Count) archives for Windows, not one" }
        $sum, $name = $listed[0] -split ' [ *]'
        Write-Host "Downloading $name"
        $archive = Get-Asset $name
        $actual = [Security.Cryptography.SHA256]::Create().ComputeHash([IO.File]::ReadAllBytes($archive))
        if ([BitConverter]::ToString($actual).Replace('-', '') -ne $sum) {
            throw "$name does not match its checksum; nothing was changed"
        }
        Add-Type -AssemblyName System.IO.Compression.FileSystem
        [IO.Compression.ZipFile]::ExtractToDirectory($archive, $work)
        if (-not [IO.File]::Exists((Join-Path $work 'zot.exe'))) { throw "$name holds no zot.exe" }
        $name
    }

    function Get-Runtimes($parent) {
        [IO.Directory]::GetDirectories($parent, '.zot-runtime-*')
    }

    # Keeps the runtime of the installed zot, which may be starting just now. Windows itself refuses to delete a
    # program that runs, and that keeps the runtimes in use.
    function Remove-Unused {
        $installed = if ([IO.File]::Exists($program)) { [IO.File]::ReadAllText($program) } else { '' }
        foreach ($runtime in Get-Runtimes $folder) {
            if ($installed.Contains([IO.Path]::GetFileName($runtime))) { continue }
            try {
                [IO.File]::Delete((Join-Path $runtime 'python.exe'))
                [IO.Directory]::Delete($runtime, $true)
            } catch { Write-Verbose "$runtime is in use" }
        }
        foreach ($old in [IO.Directory]::GetFiles($folder, 'zot.exe.*.old')) {
            try { [IO.File]::Delete($old) } catch { Write-Verbose "$old is in use" }
        }
    }

    # Each zot.exe names a runtime of its own. One that runs cannot be overwritten, but it can step aside.
    function Switch-Program {
        foreach ($runtime in Get-Runtimes $work) {
            $target = Join-Path $folder ([IO.Path]::GetFileName($runtime))
            if (-not [IO.File]::Exists((Join-Path $target 'python.exe'))) { [IO.Directory]::Move($runtime, $target) }
        }
        $old = "$program.$([Guid]::NewGuid().ToString('N')).old"
        if ([IO.File]::Exists($program)) { [IO.File]::Move($program, $old) }
        try {
            [IO.File]::Move((Join-Path $work 'zot.exe'), $program)
        } catch {
            if ([IO.File]::Exists($old)) { [IO.File]::Move($old, $program) }
            throw
        }
    }

    # Through the registry, as .NET's own call would expand every %NAME% in the user's PATH for good.
    function Add-ToPath {
        $key = [Microsoft.Win32.Registry]::CurrentUser.CreateSubKey('Environment')
        $entries = @($key.GetValue('Path', '', 'DoNotExpandEnvironmentNames') -split ';' -ne '')
        if ($entries -notcontains $folder) {
            $key.SetValue('Path', (@($folder) + $entries) -join ';', 'ExpandString')
            # Any change made this way tells Explorer to read the variables again.
            [Environment]::SetEnvironmentVariable('ZOT_PATH_CHANGED', [NullString]::Value, 'User')
            Write-Host "Added $folder to your PATH"
        }
        $key.Close()
        if ($env:Path -split ';' -notcontains $folder) { $env:Path = "$folder;$env:Path" }
    }

    $release = $ReleaseUrl.TrimEnd('/')
    if (-not $release) { throw "give the URL of a release, as the first argument or in ZOT_RELEASE_URL" }
    if ($release -notmatch '^(https://|file://|http://(127\.0\.0\.1|localhost)[:/])') {
        throw "the release's URL must start with https://, or its checksums would prove nothing"
    }
    $folder = if ($InstallDir) { $InstallDir } else { Join-Path $env:LOCALAPPDATA 'Programs\zot' }
    $folder = $ExecutionContext.SessionState.Path.GetUnresolvedProviderPathFromPSPath($folder).TrimEnd('\', '/')
    $program = Join-Path $folder 'zot.exe'
    $work = Join-Path $folder ".zot-partial-$([IO.Path]::GetRandomFileName())"
    $null = [IO.Directory]::CreateDirectory($work)
    try {
        $name = Expand-Release
        Remove-Unused
        Switch-Program
    } finally {
        [IO.Directory]::Delete($work, $true)
    }
    Write-Host "Installed zot $($name.Split('_')[1]) as $program"
    if (-not $NoModifyPath) { Add-ToPath }
}
