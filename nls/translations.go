package nls

// The messages, with their arguments.
const (
	LoadSummary    Message = iota // read, loaded, rejected, discarded, layer
	RejectsWritten                // count, path
	RowCount                      // rows
	RowsShown                     // rows in all, rows shown
	NoSuchLayer                   // layer
	NoSuchColumn                  // column
	DidYouMean                    // error, suggestion
	Choices                       // error, the valid names in one text
	LayerNotEmpty                 // layer
	NoStore                       // path
	TooManyRejects                // rejected, limit
	FileNotFound                  // path
	messageCount
)

// translations holds each message in messageLanguages. The texts are
// model-written. A bar parts the singular from the plural of the first argument.
var translations = [messageCount][len(messageLanguages)]string{
	LoadSummary: {
		"%[1]v record read: %[2]v loaded into %[5]v, %[3]v rejected, %[4]v discarded|" +
			"%[1]v records read: %[2]v loaded into %[5]v, %[3]v rejected, %[4]v discarded",
		"%[1]v Datensatz gelesen: %[2]v in %[5]v geladen, %[3]v abgelehnt, %[4]v verworfen|" +
			"%[1]v Datensätze gelesen: %[2]v in %[5]v geladen, %[3]v abgelehnt, %[4]v verworfen",
		"%[1]v enregistrement lu ; chargés dans %[5]v : %[2]v, rejetés : %[3]v, écartés : %[4]v|" +
			"%[1]v enregistrements lus ; chargés dans %[5]v : %[2]v, rejetés : %[3]v, écartés : %[4]v",
		"%[1]v registro leído; cargados en %[5]v: %[2]v, rechazados: %[3]v, descartados: %[4]v|" +
			"%[1]v registros leídos; cargados en %[5]v: %[2]v, rechazados: %[3]v, descartados: %[4]v",
		"%[1]v 件を読み取りました: %[5]v へのロード %[2]v 件、拒否 %[3]v 件、廃棄 %[4]v 件",
	},
	RejectsWritten: {
		"%[1]v rejected record is in %[2]v|%[1]v rejected records are in %[2]v",
		"%[1]v abgelehnter Datensatz steht in %[2]v|%[1]v abgelehnte Datensätze stehen in %[2]v",
		"%[1]v enregistrement rejeté se trouve dans %[2]v|%[1]v enregistrements rejetés se trouvent dans %[2]v",
		"%[1]v registro rechazado está en %[2]v|%[1]v registros rechazados están en %[2]v",
		"拒否された %[1]v 件のレコードは %[2]v にあります",
	},
	RowCount: {
		"%[1]v row|%[1]v rows",
		"%[1]v Zeile|%[1]v Zeilen",
		"%[1]v ligne|%[1]v lignes",
		"%[1]v fila|%[1]v filas",
		"%[1]v 行",
	},
	RowsShown: {
		"%[2]v of %[1]v row|%[2]v of %[1]v rows",
		"%[2]v von %[1]v Zeile|%[2]v von %[1]v Zeilen",
		"%[2]v sur %[1]v ligne|%[2]v sur %[1]v lignes",
		"%[2]v de %[1]v fila|%[2]v de %[1]v filas",
		"%[1]v 行中 %[2]v 行",
	},
	NoSuchLayer: {
		"no layer named %[1]q",
		"kein Layer namens %[1]q",
		"aucune couche nommée %[1]q",
		"no hay ninguna capa llamada %[1]q",
		"レイヤー %[1]q はありません",
	},
	NoSuchColumn: {
		"no column named %[1]q",
		"keine Spalte namens %[1]q",
		"aucune colonne nommée %[1]q",
		"no hay ninguna columna llamada %[1]q",
		"列 %[1]q はありません",
	},
	DidYouMean: {
		"%[1]v; did you mean %[2]q?",
		"%[1]v; meinten Sie %[2]q?",
		"%[1]v ; vouliez-vous dire %[2]q ?",
		"%[1]v; ¿quiso decir %[2]q?",
		"%[1]v。%[2]q の間違いではありませんか?",
	},
	Choices: {
		"%[1]v; choose from: %[2]v",
		"%[1]v; zur Auswahl stehen: %[2]v",
		"%[1]v ; choisissez parmi : %[2]v",
		"%[1]v; elija entre: %[2]v",
		"%[1]v。次から選んでください: %[2]v",
	},
	LayerNotEmpty: {
		"layer %[1]q already has rows: use --append to add to them, or --replace to replace them",
		"Layer %[1]q enthält bereits Zeilen: --append fügt weitere hinzu, --replace ersetzt sie",
		"la couche %[1]q contient déjà des lignes : utilisez --append pour en ajouter ou --replace pour les remplacer",
		"la capa %[1]q ya tiene filas: use --append para añadir más o --replace para sustituirlas",
		"レイヤー %[1]q にはすでに行があります。追加するには --append、置き換えるには --replace を指定してください",
	},
	NoStore: {
		"no store at %[1]v: load a file to create it, or name another with --db",
		"kein Datenspeicher unter %[1]v: Laden Sie eine Datei, um ihn anzulegen, oder geben Sie mit --db einen anderen an",
		"aucune base à l'emplacement %[1]v : chargez un fichier pour la créer ou indiquez-en une autre avec --db",
		"no hay ningún almacén en %[1]v: cargue un archivo para crearlo o indique otro con --db",
		"%[1]v にストアがありません。ファイルをロードして作成するか、--db で別のストアを指定してください",
	},
	TooManyRejects: {
		"%[1]v record was rejected and the limit is %[2]v, so nothing was loaded: mend it, or raise --errors|" +
			"%[1]v records were rejected and the limit is %[2]v, so nothing was loaded: mend them, or raise --errors",
		"%[1]v Datensatz wurde abgelehnt (Grenze: %[2]v), daher wurde nichts geladen: Korrigieren Sie ihn oder erhöhen Sie --errors|" +
			"%[1]v Datensätze wurden abgelehnt (Grenze: %[2]v), daher wurde nichts geladen: Korrigieren Sie sie oder erhöhen Sie --errors",
		"%[1]v enregistrement a été rejeté (limite : %[2]v), rien n'a donc été chargé : corrigez-le ou augmentez --errors|" +
			"%[1]v enregistrements ont été rejetés (limite : %[2]v), rien n'a donc été chargé : corrigez-les ou augmentez --errors",
		"se rechazó %[1]v registro (límite: %[2]v), así que no se cargó nada: corríjalo o aumente --errors|" +
			"se rechazaron %[1]v registros (límite: %[2]v), así que no se cargó nada: corríjalos o aumente --errors",
		"%[1]v 件のレコードが拒否され、上限の %[2]v 件を超えたため、何もロードされませんでした。レコードを修正するか、--errors を増やしてください",
	},
	FileNotFound: {
		"file not found: %[1]v",
		"Datei nicht gefunden: %[1]v",
		"fichier introuvable : %[1]v",
		"archivo no encontrado: %[1]v",
		"ファイルが見つかりません: %[1]v",
	},
}
